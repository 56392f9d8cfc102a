#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <unordered_map>
#include <utility>

#include "lib/os/clock.hpp"
#include "node/cache/hashes.hpp"
#include "node/cache/shard_lock.hpp"

namespace wipecast::detail {

/// Orders one cache's loads and evictions, also when the clock cannot tell them apart. It is odd during an eviction.
using Epoch = std::uint64_t;

struct Moment {
    Epoch epoch = 0;
    Instant time = long_ago;
};

/// After everything.
inline constexpr Moment last_moment{~Epoch{0}, never};

/// When each pair was last invalidated, for as long as a load may need to know. An eviction that is under way counts as
/// later than any load's start, and one that has ended counts from its end.
/// Any thread may ask. Evictions come one at a time.
class RecentChanges {
public:
    explicit RecentChanges(Duration replica_lag) : replica_lag_(replica_lag) {}

    [[nodiscard]] Epoch epoch() const { return epoch_.load(); }
    /// True if no eviction at all has run since `epoch` was read. It takes no lock.
    [[nodiscard]] bool none_since(Epoch epoch) const { return epoch % 2 == 0 && epoch_.load() == epoch; }
    /// The last change of any of the pairs. It is never too early for a load that is under way.
    [[nodiscard]] Moment last_change(PairHash own, std::span<const PairHash> named) const;

    /// No pairs stand for everything. They must last until `end_eviction`.
    void begin_eviction(std::span<const PairHash> pairs) noexcept;
    /// `oldest_load` gives the start of the oldest load that is under way, or last_moment.
    void end_eviction(Instant now, const std::function<Moment()>& oldest_load) noexcept;

private:
    /// Beyond this many, the oldest change counts as a change of everything, so a stuck loader cannot make us grow.
    static constexpr std::size_t capacity = std::size_t{1} << 18;

    void add(PairHash pair, Moment moment);
    void drop_oldest() noexcept;

    Duration replica_lag_;
    std::atomic<Epoch> epoch_ = 0;
    mutable BriefMutex mutex_;
    std::span<const PairHash> evicting_;
    Moment everything_;
    std::unordered_map<PairHash, Moment> latest_;
    std::deque<std::pair<PairHash, Moment>> oldest_first_;
};

}  // namespace wipecast::detail
