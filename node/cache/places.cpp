#include "node/cache/places.hpp"

#include <utility>

namespace wipecast::detail {

void Places::ask(Loading& loading, Signal* signal) {
    const std::lock_guard lock(mutex_);
    Lane& lane = lane_of(loading);
    const bool waits = signal != nullptr && !has_room(lane);
    std::list<Loading*>& list = waits ? lane.queue : lane.holders;
    loading.in_places = list.insert(list.end(), &loading);
    loading.on_place = waits ? signal : nullptr;
    loading.needs_place = waits;
}

void Places::release(Loading& loading, Aftermath& aftermath) noexcept {
    const std::lock_guard lock(mutex_);
    (loading.on_place != nullptr ? lane_of(loading).queue : lane_of(loading).holders).erase(loading.in_places);
    // The async ones first: the blocking ones do not count them, and so could keep them out for ever.
    for (Lane* lane : {&async_, &blocking_}) {
        while (!lane->queue.empty() && has_room(*lane)) {
            Loading& next = *lane->queue.front();
            lane->holders.splice(lane->holders.end(), lane->queue, lane->queue.begin());
            next.needs_place = false;
            std::exchange(next.on_place, nullptr)->raise(aftermath);
        }
    }
}

std::vector<const Loading*> Places::ahead_of(const Loading& loading) const {
    const std::lock_guard lock(mutex_);
    std::vector<const Loading*> ahead(blocking_.holders.begin(), blocking_.holders.end());
    if (!loading.blocking) ahead.insert(ahead.end(), async_.holders.begin(), async_.holders.end());
    return ahead;
}

}  // namespace wipecast::detail
