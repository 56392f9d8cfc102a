#include "broker/core/broker_state.hpp"

namespace wipecast::detail {

Member* BrokerState::find_member(Secret secret) {
    const auto found = members.find(secret);
    return found == members.end() ? nullptr : &found->second;
}

void BrokerState::wake(Member& member, Instant at) {
    if (at >= member.wake_at) return;
    wakes.erase({member.wake_at, member.secret});
    member.wake_at = at;
    wakes.emplace(at, member.secret);
}

}  // namespace wipecast::detail
