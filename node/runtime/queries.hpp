#pragma once

#include <cstdint>
#include <map>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// Puts together the answers to the queries that callers are waiting for.
class Queries {
public:
    /// The id for a new query.
    std::uint64_t open();
    void on_report(Report report);
    [[nodiscard]] bool answered(std::uint64_t id) const { return answers_.at(id).last; }
    /// Forgets the query, and returns what has come of its answer.
    Report close(std::uint64_t id) { return std::move(answers_.extract(id).mapped()); }

private:
    std::map<std::uint64_t, Report> answers_;  ///< Each `part` is the one expected next.
    std::uint64_t last_id_ = 0;
};

}  // namespace wipecast::detail
