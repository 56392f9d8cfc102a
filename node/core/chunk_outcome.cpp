#include "node/core/chunk_outcome.hpp"

#include "lib/wire/stragglers.hpp"

namespace wipecast::detail {

const Fate& Fate::outcome() const {
    const Fate* fate = this;
    while (fate->follows) fate = fate->follows.get();
    return *fate;
}

Receipt Fate::receipt(std::uint32_t index) const {
    const Fate& fate = outcome();
    Receipt result{.state = fate.state,
                   .applied = fate.settled.applied,
                   .reason = fate.reason,
                   .detailed = fate.detailed,
                   .reached_log = fate.accepted};
    if (follows) {
        index = 0;
        if (result.reason.empty()) result.reason = "the outbox was full, so a reset was announced instead";
    }
    for (ChunkStraggler& node : stragglers_of(fate.settled, fate.ranges)) {
        if (index < node.applied) {
            ++result.applied;
            continue;
        }
        result.stragglers.push_back({.node = std::move(node.node),
                                     .outcome = node.fenced ? Straggler::Outcome::fenced : Straggler::Outcome::reset,
                                     .reason = std::move(node.reason),
                                     .node_id = node.node_id});
    }
    return result;
}

}  // namespace wipecast::detail
