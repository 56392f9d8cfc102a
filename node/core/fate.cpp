#include "node/core/fate.hpp"

namespace wipecast::detail {

const Fate& Fate::outcome() const {
    const Fate* fate = this;
    while (fate->follows) fate = fate->follows.get();
    return *fate;
}

Receipt Fate::receipt(std::uint32_t index) const {
    const Fate& fate = outcome();
    Receipt result{.state = fate.state,
                   .applied = fate.applied,
                   .reason = fate.reason,
                   .detailed = fate.detailed,
                   .reached_log = fate.accepted};
    if (follows) {
        index = 0;
        if (result.reason.empty()) result.reason = "the outbox was full, so a reset was announced instead";
    }
    for (const ChunkStraggler& node : fate.stragglers) {
        if (index < node.applied) {
            ++result.applied;
            continue;
        }
        result.stragglers.push_back({.node = node.node,
                                     .outcome = node.fenced ? Straggler::Outcome::fenced : Straggler::Outcome::reset,
                                     .reason = node.reason,
                                     .node_id = node.node_id});
    }
    return result;
}

}  // namespace wipecast::detail
