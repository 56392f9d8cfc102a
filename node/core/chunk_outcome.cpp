#include "node/core/chunk_outcome.hpp"

#include "lib/wire/stragglers.hpp"

namespace wipecast::detail {

const ChunkOutcome& ChunkOutcome::latest() const {
    const ChunkOutcome* outcome = this;
    while (outcome->follows) outcome = outcome->follows.get();
    return *outcome;
}

Receipt ChunkOutcome::receipt(std::uint32_t index) const {
    const ChunkOutcome& outcome = latest();
    const Reason why = follows && outcome.reason.empty()
                           ? Reason{Code::outbox_full, "the outbox was full, so a reset was announced instead"}
                           : outcome.reason;
    Receipt result{.state = outcome.state,
                   .applied = outcome.settled.applied,
                   .reason = why.text,
                   .detailed = outcome.detailed,
                   .reached_log = outcome.accepted,
                   .code = why.code};
    if (follows) index = 0;
    for (ChunkStraggler& node : stragglers_of(outcome.settled, outcome.ranges)) {
        if (index < node.applied) {
            ++result.applied;
            continue;
        }
        result.stragglers.push_back(straggler_of(std::move(node)));
    }
    return result;
}

}  // namespace wipecast::detail
