#include "tests/simulation/promises/liveness.hpp"

#include <set>

#include "tests/simulation/promises/durability.hpp"

namespace wipecast::sim {
namespace {

/// Empty if nothing is.
std::string what_is_amiss(Cluster& cluster) {
    std::size_t subscribers = 0;
    std::set<std::string> with_one_port;
    for (Node* node : cluster.open_nodes()) {
        const std::string& name = node->process().name();
        if (!node->tickets().empty() || node->awaits_sync()) return name + " has a ticket that has not settled";
        if (!node->ready()) return name + " is not fresh, or not confirmed";
        if (node->caches().busy()) return name + " has a read that has not returned";
        if (node->entities().any()) ++subscribers;
        if (node->link().has_one_port()) with_one_port.insert(node->name());
    }
    if (cluster.leader() == nullptr) return "no broker serves";
    const Status status = cluster.leader()->status();
    for (const NodeStatus& node : status.nodes) {
        if (node.lag_events > 0) return "the broker holds " + node.name + " to be behind";
        if (node.unheard_events.empty() == with_one_port.contains(node.name)) {
            return "the broker is wrong about whether " + node.name + " hears broadcasts";
        }
        if (!node.fresh && !node.observer) return "the broker holds " + node.name + " to be unfresh: " + node.reason;
    }
    for (const SourceStatus& source : status.sources) {
        if (!source.withheld.empty()) return source.reason;
    }
    if (cluster.leader()->stragglers_held() > 0) return "the broker holds stragglers, though no node is behind";
    if (status.nodes.size() == subscribers) return {};
    return "the broker lists " + std::to_string(status.nodes.size()) + " subscribers, not " +
           std::to_string(subscribers);
}

void await_calm(Cluster& cluster, Duration bound) {
    World& world = cluster.stage().world;
    const Time deadline = world.now() + bound;
    for (std::string amiss; !(amiss = what_is_amiss(cluster)).empty();) {
        if (world.now() >= deadline) throw Violation(promise::liveness, "after " + text_of(bound) + ", " + amiss);
        cluster.run_for(cluster.stage().mix.lease() / 4);
    }
}

/// A receipt now names nobody and counts everybody.
void check_clean_receipts(Cluster& cluster) {
    const std::vector<Node*> nodes = cluster.open_nodes();
    if (nodes.empty()) return;
    for (EntityId entity = user; entity < entity_count; ++entity) {
        // No receipt waits for an observer, and one that is behind when its entity is forgotten loses its session.
        // So does a durable node whose work is not over.
        const Mix& mix = cluster.stage().mix;
        cluster.run_for(prompt +
                        (mix.again > Duration::zero() ? mix.again + mix.broker.ack_timeout : Duration::zero()));
        const Claim claim = nodes[entity % nodes.size()]->write({.entity = entity});
        cluster.run_until([&] { return claim.outcome->latest().is_final(); },
                          2 * cluster.stage().ledger.longest_lease());
        const Receipt receipt = claim.outcome->receipt(claim.index);
        const std::size_t expected =
            std::ranges::count_if(nodes, [&](Node* node) { return !node->observer() && node->entities()[entity]; });
        if (receipt.detailed && receipt.stragglers.empty() && receipt.applied == expected) continue;
        throw Violation(promise::liveness,
                        "the last receipt for " + name_of(entity) + " is " + std::string(to_string(receipt.state)) +
                            " with " + std::to_string(receipt.applied) + " applied, not " + std::to_string(expected) +
                            ", and " + std::to_string(receipt.stragglers.size()) + " stragglers");
    }
}

/// A sync now waits for nothing but its source.
void check_clean_sync(Cluster& cluster) {
    if (cluster.stage().mix.followers == 0) return;
    const Claim claim = cluster.sourced().sync(*cluster.open_nodes().front(), EntitySet().set(user).set(cube));
    cluster.run_until([&] { return claim.outcome->is_final(); }, cluster.stage().mix.lease() / 2);
    const Receipt receipt = claim.outcome->receipt(0);
    if (receipt.settled() && receipt.code == Code::none && receipt.stragglers.empty()) return;
    throw Violation(promise::liveness,
                    "the last sync is " + std::string(to_string(receipt.state)) + ' ' + receipt.reason);
}

}  // namespace

void check_recovery(Cluster& cluster) {
    Stage& stage = cluster.stage();
    cluster.run_for(cluster.heal() - stage.world.now());
    stage.world.log("", [] { return "every fault is over"; });
    if (cluster.leader() == nullptr) throw Violation(promise::liveness, "no broker has taken over");
    // The longest back-offs, of a retry and of dialling, and the time for which a dead node stays on the roster.
    const Duration bound =
        backoff(stage.mix.broker.ack_timeout, 5) + cluster.round_of_dials() + (3 * stage.ledger.longest_lease());
    await_calm(cluster, bound);
    for (Node* node : cluster.open_nodes()) {
        for (const Hearing* hearing : node->hearings()) check_nothing_vanished(stage.ledger, *hearing);
    }
    // A node can be fresh on an old grant while it is still dialling, and then misses a broadcast.
    cluster.run_for(2 * stage.ledger.longest_lease());
    check_clean_receipts(cluster);
    check_clean_sync(cluster);
    await_calm(cluster, stage.ledger.longest_lease());
}

void check_durables_finished(Cluster& cluster) {
    Stage& stage = cluster.stage();
    if (stage.outside.empty()) return;
    cluster.run_for(stage.mix.again + (2 * stage.ledger.longest_lease()));
    for (Node* node : cluster.open_nodes()) {
        const std::string& name = node->durable_name();
        if (name.empty()) continue;
        stage.outside[name].check(
            stage.ledger, node->entities(), OutsideCache::Work::finished, [](const Ledger::Entry&) { return true; },
            name + " has recovered");
        const DurableRecord& record = stage.store.committed().durables.at(name);
        if (record.history != stage.ledger.history() || record.cursor != stage.ledger.position())
            throw Violation(promise::liveness, "the stored cursor of " + name + " stays behind");
    }
}

}  // namespace wipecast::sim
