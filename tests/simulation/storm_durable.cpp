// The storm's durable nodes: they are killed, frozen, started again, twinned, widened, narrowed and forgotten.

#include "tests/simulation/promises/bounded.hpp"
#include "tests/simulation/storm.hpp"

namespace wipecast::sim {

void Storm::start_durables() {
    operator_ = &cluster_->join();
    const bool forgets_entities = mix_->broker.entities_kept < entity_count;
    edges_.resize(mix_->durable_names);
    for (std::size_t index = 0; index < edges_.size(); ++index) {
        Edge& edge = edges_[index];
        edge.name = "edge-" + std::to_string(index + 1);
        edge.sheltered = index == 0 && mix_->shelters_a_durable;
        edge.wanted = !edge.sheltered && random_->percent(forgets_entities ? 80 : 30) ? every_entity : some_entities();
        start_durable(edge);
    }
    repeat(mix_->lease() * random_->one_of({1, 3}) / static_cast<int>(edges_.size()), &Storm::fault_at_durable);
    repeat(mix_->lease() / 6, &Storm::look_at_status);
}

EntitySet Storm::some_entities() {
    EntitySet entities;
    for (std::uint64_t left = 1 + random_->below(2); left > 0; --left)
        entities.set(user + random_->below(entity_count - user));
    return entities;
}

Node& Storm::start_durable(Edge& edge) {
    Node& node = cluster_->join(edge.sheltered ? Role::sheltered : Role::ordinary, edge.name);
    edge.processes.push_back(&node);
    if (edge.sheltered || stopped_ || random_->percent(70)) {
        listen(edge, node, edge.wanted);
        return node;
    }
    listen(edge, node, edge.wanted == every_entity ? some_entities() : edge.wanted & some_entities());
    as_application(node, some_length(), [this, &edge, &node] { listen(edge, node, edge.wanted); });
    return node;
}

// An entity has one listener by name at most, and only the latest listener leaves. So each event is some listener's.
void Storm::listen(Edge& edge, Node& node, EntitySet entities) {
    edge.wanted |= entities;
    const EntitySet lacking = entities & ~node.entities() & ~built_ins;
    if (entities == every_entity) {
        if (!node.watches_every()) node.watch_every();
    } else if (random_->percent(50)) {
        if (lacking.any()) node.watch(lacking);
    } else {
        for (EntityId entity = user; entity < entity_count; ++entity) {
            if (lacking[entity]) node.on(entity);
        }
    }
}

void Storm::fault_at_durable() {
    Edge& edge = edges_[random_->below(edges_.size())];
    std::erase_if(edge.processes, [](const Node* node) { return !node->open(); });
    if (edge.sheltered || edge.processes.empty() || random_->percent(10)) {
        forget(edge.name);
        return;
    }
    Node& node = *edge.processes[random_->below(edge.processes.size())];
    const Duration length = some_length();
    switch (random_->below(12)) {
        case 0: node.process().pause(length); break;
        case 1: fault_on_link(random_->one_of({Fault::cut, Fault::lag, Fault::disconnect}), node); break;
        case 2: node.dispatcher().slow_down(some_length(), length); break;
        case 3: node.dispatcher().make_throw(random_->one_of({30, 100}), length); break;
        case 4: as_application(node, 0ms, [&node] { node.run_out_of_memory(); }); break;
        case 5:
            if (edge.processes.size() == 1) start_durable(edge);
            if (random_->percent(50)) node.process().pause(length);
            break;
        case 6:
            as_application(node, 0ms, [this, &edge, &node] {
                listen(edge, node, random_->percent(20) ? every_entity : some_entities());
            });
            break;
        case 7:
        case 8:
            as_application(node, 0ms, [this, &node] { narrow(node); });
            as_application(node, random_->skewed(length), [this, &edge, &node] { listen(edge, node, edge.wanted); });
            break;
        default: end_durable(edge, node);
    }
}

void Storm::narrow(Node& node) {
    // Left to chance, a built-in event would hardly ever come while the broker has yet to hear of the change.
    if (random_->percent(70)) {
        node.link().cut(Ways().set(control_up), mix_->latency);
        operator_->write({.entity = random_->below(user)});
    }
    node.unregister(node.registrations() - 1);
}

void Storm::end_durable(Edge& edge, Node& node) {
    if (random_->percent(50)) {
        node.process().log([] { return "FAULT crashes"; });
        node.crash();
    } else {
        as_application(node, 0ms, [this, &node] { node.close(random_->skewed(mix_->lease())); });
    }
    if (edge.processes.size() > 1) return;
    world_->after(some_length(), [this, &edge] {
        if (!stopped_) start_durable(edge);
    });
}

void Storm::forget(const std::string& name) {
    operator_->use_core([&](NodeCore& core) {
        core.ask({.id = ++last_query_, .subject = Subject::forget, .search = {.entity = name}});
    });
}

void Storm::forget_until_gone(const std::string& name) {
    if (cluster_->stage().store.committed().durables.contains(name)) forget(name);
    world_->after(mix_->lease() / 4, [this, name] { forget_until_gone(name); });
}

void Storm::stop_durables() {
    std::size_t kept = 0;
    for (Edge& edge : edges_) {
        const bool keeps = kept < mix_->broker.max_durables && random_->percent(85);
        std::erase_if(edge.processes, [](const Node* node) { return !node->open(); });
        const bool keeps_process = keeps && !edge.processes.empty() && !edge.processes[0]->process().paused();
        while (edge.processes.size() > (keeps_process ? 1 : 0)) {
            edge.processes.back()->crash();
            edge.processes.pop_back();
        }
        if (!keeps) {
            forget_until_gone(edge.name);
            continue;
        }
        ++kept;
        listen(edge, edge.processes.empty() ? start_durable(edge) : *edge.processes[0], edge.wanted);
    }
}

void Storm::look_at_status() {
    Broker* broker = cluster_->leader();
    if (broker == nullptr || broker->paused()) return;
    const Status status = broker->status();
    const auto is_awaited = [](const NodeStatus& node) {
        return !node.durable && !node.observer && node.lag_events > 0;
    };
    const Edge& edge = edges_.front();
    if (!edge.sheltered || !edge.processes[0]->ready() || std::ranges::any_of(status.nodes, is_awaited)) return;
    // Only durable nodes can be behind, so the sheltered one has nothing to wait for.
    world_->after(prompt, [this, &edge, broker, then = world_->now()] {
        if (stopped_ || cluster_->leader() != broker || then < cluster_->calm_from(*broker)) return;
        Stage& stage = cluster_->stage();
        const auto is_due = [&](const Ledger::Entry& event) { return event.accepted < then; };
        stage.outside[edge.name].check(stage.ledger, edge.wanted, OutsideCache::Work::applied, is_due,
                                       edge.name + " suffers no fault and need wait for no node");
        world_->saw(Seen::prompt_purges);
    });
}

}  // namespace wipecast::sim
