#pragma once

// Promise 7, as the cache behind a durable node sees it. That cache outlives every process, and refills from the other
// nodes, so dropping a key counts only if none of them is fresh without the event.

#include <functional>

#include "tests/simulation/ledger.hpp"

namespace wipecast::sim {

/// How many of an entity's events no node that is not durable is fresh without, now.
using SafeCount = std::function<std::size_t(EntityId)>;

/// Which events have reached what it holds of each entity. An event of a built-in entity must reach all of that.
class OutsideCache {
public:
    enum class Work : std::uint8_t { none, applied, finished };
    /// What one call of a listener drops: for `held`, the events of `entity` from index `first` to before `end`.
    struct Drop {
        EntitySet held{};
        EntityId entity = 0;
        std::size_t first = 0;
        std::size_t end = 0;
    };

    void note(const Drop& drop, Work work);
    /// For a built-in entity it is enough that one listener has had the event.
    [[nodiscard]] bool has_applied(EntityId entity, std::size_t index) const;
    /// Throws if what it holds of `held` has had less than `work` for an event that is `due`. `claim` says who is
    /// wrong.
    void check(const Ledger& ledger, EntitySet held, Work work, const std::function<bool(const Ledger::Entry&)>& due,
               const std::string& claim) const;

private:
    [[nodiscard]] Work work_of(EntityId held, EntityId entity, std::size_t index) const;

    PerEntity<PerEntity<std::vector<Work>>> work_{};  ///< By what is held, and then by the event's entity.
};

/// `node` is about to drop what the first `count` events of `entity` changed.
void check_others_went_first(const Ledger& ledger, const SafeCount& safe, const std::string& node, EntityId entity,
                             std::size_t count);

}  // namespace wipecast::sim
