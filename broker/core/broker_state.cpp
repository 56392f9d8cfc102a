#include "broker/core/broker_state.hpp"

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>
#include <wipecast/limits.hpp>

#include "lib/src/utf8.hpp"

namespace wipecast::detail {

Entity& BrokerState::entity(std::string_view name) {
    if (const auto found = entities.find(name); found != entities.end()) return found->second;
    check_entity(name);
    // Every subscriber needs the built-in entities, so there is always room for them.
    const auto is_known = [&](std::string_view candidate) { return entities.contains(candidate); };
    if (entities.size() >= limits::max_entities_per_broker && !is_built_in(name) &&
        entities.size() - std::ranges::count_if(built_in::entities, is_known) >= limits::max_entities_per_broker) {
        throw InvalidInput("no room for entity " + quote(name) + ": the limit is " +
                           std::to_string(limits::max_entities_per_broker) + " entities a broker");
    }
    auto& [key, made] = *entities.try_emplace(std::string(name)).first;
    made.name = key;
    return made;
}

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
