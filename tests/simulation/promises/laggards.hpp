#pragma once

// The log never says wrongly that a node has had an event: it names the node, or says that it cannot know.

#include "broker/core/log_lookup.hpp"
#include "tests/simulation/ledger.hpp"

namespace wipecast::sim {

/// Whether a node must be among the laggards of the event at this index.
using Lacks = std::function<bool(EntityId, std::size_t)>;

/// A durable node must be named even where others may be unknown.
void check_named_in_log(World& world, const Ledger& ledger, const LogFindings& findings, const std::string& node,
                        bool durable, const Lacks& lacks);

}  // namespace wipecast::sim
