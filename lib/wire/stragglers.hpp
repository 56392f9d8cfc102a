#pragma once

#include <vector>

#include <wipecast/receipt.hpp>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// The stragglers of one chunk, whichever way its receipt gives them.
[[nodiscard]] inline std::vector<ChunkStraggler> stragglers_of(const ChunkReceipt& receipt,
                                                               const StragglerRanges& ranges) {
    if (receipt.first == 0 || !ranges) return receipt.stragglers;
    std::vector<ChunkStraggler> stragglers;
    for (const StragglerRange& range : *ranges) {
        if (range.last < receipt.first || range.first > receipt.last) continue;
        stragglers.push_back({.node = range.node,
                              .node_id = range.node_id,
                              .fenced = range.fenced,
                              .applied = range.first > receipt.first ? range.first - receipt.first : 0,
                              .reason = range.reason,
                              .absent = range.absent});
    }
    return stragglers;
}

[[nodiscard]] inline Straggler straggler_of(ChunkStraggler node) {
    return {.node = std::move(node.node),
            .outcome = node.fenced ? Straggler::Outcome::fenced : Straggler::Outcome::reset,
            .reason = std::move(node.reason),
            .node_id = node.node_id,
            .absent = node.absent};
}

}  // namespace wipecast::detail
