#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <utility>

#include "lib/os/clock.hpp"
#include "node/cache/entry_index.hpp"

namespace wipecast::detail {

/// Orders one cache's calls, loads and invalidations, also when the clock cannot tell them apart.
using Tick = std::uint64_t;

struct Moment {
    Tick tick = 0;
    Instant time = long_ago;
};

/// When each pair was last invalidated, for as long as a load may need to know.
class RecentChanges {
public:
    void add(PairHash pair, Moment moment);
    void add_everything(Moment moment);
    /// When the pair last changed. The answer is never too early, unless `forget_before` has covered that change.
    [[nodiscard]] Moment last_change(PairHash pair) const;
    /// The tick of the last change to anything.
    [[nodiscard]] Tick last_tick() const {
        return oldest_first_.empty() ? everything_.tick : oldest_first_.back().second.tick;
    }
    /// Forgets the changes that are before `moment` in both tick and time.
    void forget_before(Moment moment);

private:
    /// Beyond this many, the oldest change counts as a change of everything, so a stuck loader cannot make us grow.
    static constexpr std::size_t capacity = std::size_t{1} << 18;

    void drop_oldest();

    Moment everything_;
    std::unordered_map<PairHash, Moment> latest_;
    std::deque<std::pair<PairHash, Moment>> oldest_first_;
};

}  // namespace wipecast::detail
