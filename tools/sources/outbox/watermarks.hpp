#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tools/sources/outbox/coverage.hpp"
#include "tools/sources/outbox/outbox_survey.hpp"
#include "tools/sources/pump/pump.hpp"

namespace wipecast::sources {

/// Answers the broker's marks. Any relay deletes a row only once the broker has accepted it, so a mark is vouched for
/// when the rows that waited after it came have left the outbox. Errors: detail::postgres::Error.
class Watermarks {
public:
    using Clock = std::chrono::steady_clock;

    /// The pump must have a source. `announced` is as for OutboxCoverage.
    Watermarks(Database& database, Pump& pump, std::vector<std::string> announced, bool may_mend);

    /// Takes the newest mark. Call it before a batch, so that the batch may carry all that the mark waits for.
    void take_mark();
    /// Vouches for what it can, and returns when to call it again at the latest.
    [[nodiscard]] Clock::time_point advance();
    void note_id(std::int64_t id) { survey_.note_id(id); }
    /// The rows that a mark has been waiting for unusually long, if there are any.
    [[nodiscard]] std::vector<IdSpan> overdue_rows() const;

private:
    struct WaitingMark {
        Mark mark{};
        WaitingRows rows{};
        Clock::time_point since{};
    };

    void look();
    void survey();

    Pump& pump_;
    bool may_mend_;
    OutboxCoverage coverage_;
    OutboxSurvey survey_;
    std::optional<Mark> taken_;
    std::deque<WaitingMark> waiting_;  ///< Oldest first.
    std::string surveyed_outbox_;
    Clock::time_point next_look_;
    Clock::time_point next_mend_;
    Clock::time_point next_survey_;
};

}  // namespace wipecast::sources
