#pragma once

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "node/cache/loading.hpp"

namespace wipecast::detail {

/// Which of a node's loaders wait for which loads, so that loaders that need each other do not deadlock. To wait for a
/// place is to wait for one's own load. Every member is safe from any thread.
class Waits {
public:
    /// Notes that a read nested in `parent` waits for `awaited`, which the caller keeps alive until `remove`.
    /// False, with nothing noted, if the wait might never end.
    [[nodiscard]] bool add(const Loading& parent, const Loading& awaited);
    void remove(const Loading& parent, const Loading& awaited) noexcept;

private:
    using Edges = std::multiset<std::pair<const Loading*, const Loading*>>;
    /// Whether each runner that was looked at might never end.
    using Verdicts = std::map<const Loading*, bool>;

    [[nodiscard]] bool is_stuck(const Loading& awaited, Verdicts& verdicts) const;
    [[nodiscard]] bool loader_is_stuck(const Loading* runner, Verdicts& verdicts) const;

    std::mutex mutex_;
    Edges edges_;  ///< From every runner that a waiting read is nested in, to what it waits for.
};

}  // namespace wipecast::detail
