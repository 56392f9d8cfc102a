#include "broker/core/safe_points.hpp"

#include <algorithm>

namespace wipecast::detail::safe_points {

Sequence update(BrokerState& state, Entity& entity) {
    // Until then a node that we have not heard of may hold a grant of an earlier run.
    if (state.now < state.settles_from) return entity.safe;
    Fifo<Unsettled>& batches = entity.unsettled;
    const auto known = std::partition_point(batches.begin(), batches.end(),
                                            [&](const Unsettled& batch) { return batch.last <= entity.safe; });
    const auto awaited = std::find_if(known, batches.end(),
                                      [](const Unsettled& batch) { return batch.waiting > batch.waiting_durable; });
    const Sequence safe = awaited == batches.end() ? entity.head : awaited->first - 1;
    if (std::exchange(entity.safe, safe) == safe) return safe;
    for (const Progress* progress : entity.durable_subscribers) repeat(state, *progress);
    return safe;
}

void repeat(BrokerState& state, const Progress& progress) {
    Member& member = *progress.member;
    if (member.durable == nullptr || !progress.current || progress.applied >= progress.entity->safe) return;
    member.safe_points[std::string(progress.entity->name)] = progress.entity->safe;
    state.durables.owed_safe_points.insert(member.secret);
}

void send(BrokerState& state) {
    if (state.durables.owed_safe_points.empty()) return;
    for (const Secret secret : std::exchange(state.durables.owed_safe_points, {})) {
        Member* member = state.find_member(secret);
        if (member == nullptr) continue;
        Safe safe;
        std::size_t bytes = 0;
        for (const auto& [entity, through] : std::exchange(member->safe_points, {})) {
            if (bytes >= page_bytes) {
                state.send(*member, std::exchange(safe, {}));
                bytes = 0;
            }
            safe.points.push_back({entity, through});
            bytes += sizeof(SafePoint) + entity.size();
        }
        state.send(*member, std::move(safe));
    }
}

}  // namespace wipecast::detail::safe_points
