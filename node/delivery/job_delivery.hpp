#pragma once

#include "node/delivery/listener_map.hpp"

namespace wipecast::detail {

/// The course of one job: which listeners are called, and how far it goes before the next job has its turn.
/// Call each of `listeners` that is still active, and do so again for as long as `next` says so.
class JobDelivery {
public:
    /// Under the lock that guards `map`. The other members need none.
    JobDelivery(const Job& job, const ListenerMap& map);

    /// In the order of their calls.
    [[nodiscard]] const Registrations& listeners() const { return listeners_; }
    /// How many events, or resets, every listener has taken.
    [[nodiscard]] std::uint64_t done() const { return done_; }

    /// The listeners have been called, and perhaps one `threw`. True if they are to get the next event too, which they
    /// are not if we must `give_way`, or if a listener has come or gone.
    bool next(bool threw, bool give_way) {
        return !threw && ++done_ < count_ && !give_way && map_->version() == version_;
    }

private:
    const ListenerMap* map_;
    std::uint64_t version_;
    Registrations listeners_;
    std::uint64_t count_;
    std::uint64_t done_ = 0;
};

}  // namespace wipecast::detail
