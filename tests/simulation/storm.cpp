#include "tests/simulation/storm.hpp"

namespace wipecast::sim {

Storm::Storm(Cluster& cluster)
    : cluster_(&cluster),
      world_(&cluster.stage().world),
      random_(&world_->random()),
      mix_(&cluster.stage().mix),
      slots_(mix_->nodes) {
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) start_node(slot);
    repeat(mix_->write_gap, &Storm::write);
    repeat(mix_->read_gap, &Storm::read);
    if (!mix_->faults.empty()) repeat(mix_->fault_gap, &Storm::fault);
    if (mix_->durable_names > 0) start_durables();
    if (mix_->followers == 0) return;
    repeat(mix_->commit_gap, &Storm::commit);
    if (mix_->bulk_jobs) {
        repeat(4 * mix_->lease(), &Storm::run_bulk_job);
    } else if (random_->percent(70)) {
        repeat(4 * mix_->fault_gap, &Storm::fault_at_source);
    }
    if (mix_->broker.guards.empty()) world_->after(random_->up_to(8 * mix_->lease()), [this] { load_guards(); });
}

void Storm::stop() {
    stopped_ = true;
    stop_durables();
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
        if (follows(slot) && !slots_[slot]->open()) start_node(slot);
    }
}

void Storm::load_guards() {
    Broker& broker = *cluster_->lone_broker();
    if (broker.paused()) {
        world_->after(mix_->lease() / 8, [this] { load_guards(); });
        return;
    }
    broker.set_guards(mix_->guards);
    cluster_->sourced().on_guards_loaded();
}

void Storm::repeat(Duration mean_gap, void (Storm::*action)()) {
    world_->after(random_->up_to(2 * mean_gap), [this, mean_gap, action] {
        if (stopped_) return;
        (this->*action)();
        repeat(mean_gap, action);
    });
}

void Storm::as_application(Node& node, Duration delay, Step action) {
    if (node.crashed()) return;
    node.process().after(delay, [this, action = std::move(action)] {
        if (!stopped_) action();
    });
}

void Storm::start_node(std::size_t slot) {
    Role role = random_->percent(mix_->observers) ? Role::observer : Role::ordinary;
    if (slot == 0 && mix_->shelters_a_node) role = Role::sheltered;
    Node& node = cluster_->join(role);
    slots_[slot] = &node;
    if (follows(slot)) cluster_->sourced().follow(node);
    for (std::uint64_t left = random_->below(mix_->most_registrations + 1); left > 0; --left) register_something(node);
}

void Storm::replace_node(std::size_t slot) {
    world_->after(some_length(), [this, slot] {
        if (!stopped_) start_node(slot);
    });
}

void Storm::register_something(Node& node) {
    const EntityId entity = user + random_->below(entity_count - user);
    if (random_->percent(50)) {
        if (entity == page && random_->percent(80)) node.add_cache(user);
        node.add_cache(std::min(entity, cube));
    } else if (random_->percent(mix_->every_listeners)) {
        node.watch_every();
    } else if (random_->percent(50)) {
        node.on(entity);
    } else {
        node.watch(EntitySet().set(entity).set(user + random_->below(entity_count - user)));
    }
}

Write Storm::some_write() {
    const bool is_built_in = random_->percent(mix_->built_in_writes);
    return {.entity = is_built_in ? random_->below(user) : user + random_->below(entity_count - user),
            .key = random_->below(key_count),
            .reset = random_->percent(mix_->reset_writes)};
}

Duration Storm::some_outage() {
    return mix_->brokers > 1 && random_->percent(50) ? mix_->term + some_length() : some_length();
}

Duration Storm::some_downtime() {
    return mix_->brokers > 1 && random_->percent(50) ? some_outage() : random_->skewed(2 * mix_->lease());
}

void Storm::write() {
    Node& node = *slots_[random_->below(slots_.size() - mix_->followers)];
    if (random_->percent(mix_->forbidden_writes)) {
        as_application(node, Duration::zero(),
                       [&node, count = 1 + random_->below(4)] { node.announce_forbidden(count); });
    }
    const Write write = cluster_->stage().database.commit(some_write());
    as_application(node, random_->skewed(mix_->latency), [&node, write] { node.announce(write); });
}

void Storm::commit() {
    const auto some_entity = [&] { return guarded_entities[random_->below(guarded_entities.size())]; };
    const EntityId entity = some_entity();
    const EntitySet synced = EntitySet().set(entity).set(random_->percent(30) ? some_entity() : entity);
    const bool syncs = random_->percent(mix_->syncs);
    const KeyId key = random_->below(key_count);
    cluster_->sourced().commit(entity, key, random_->percent(30) ? random_->skewed(mix_->lease()) : 0ms, [=, this] {
        Node& node = *slots_[random_->below(slots_.size())];
        if (syncs)
            as_application(node, Duration::zero(), [this, &node, synced] { cluster_->sourced().sync(node, synced); });
    });
}

void Storm::run_bulk_job() {
    for (Follower* follower : cluster_->sourced().followers()) follower->stall(3 * mix_->lease());
}

void Storm::fault_at_source() {
    const std::vector<Follower*> followers = cluster_->sourced().followers();
    if (followers.empty()) return;
    Follower& follower = *followers[random_->below(followers.size())];
    const Duration length = some_length();
    switch (random_->below(4)) {
        case 0: as_application(follower.node(), 0ms, [&follower, length] { follower.lose_slot(length); }); break;
        case 1: follower.stall(length); break;
        case 2: cluster_->stage().refused_until[follower.node().secret()] = world_->now() + length; break;
        default:
            cluster_->sourced().change_table(guarded_entities[random_->below(guarded_entities.size())], length / 2);
    }
}

void Storm::read() {
    Node& node = *slots_[random_->below(slots_.size())];
    const KeyId key = random_->below(key_count);
    as_application(node, Duration::zero(), [&node, key] {
        for (const EntityId entity : {user, page, cube}) node.read(entity, key);
    });
}

void Storm::fault() {
    const Fault fault = mix_->faults[random_->below(mix_->faults.size())];
    const std::size_t slot = random_->below(slots_.size());
    if (fault >= Fault::pause_broker) {
        // These hit every node, so they are rarer.
        if (random_->percent(50)) return;
        LoneBroker* lone = cluster_->lone_broker();
        lone != nullptr ? fault_at_lone_broker(fault, *lone) : fault_in_group(fault);
    } else if (slots_[slot]->open() && !slots_[slot]->sheltered()) {
        fault <= Fault::disconnect ? fault_on_link(fault, *slots_[slot]) : fault_at_node(fault, slot);
    }
}

void Storm::fault_at_broker(Fault fault, Broker& broker) {
    if (!broker.running()) return;
    if (fault == Fault::pause_broker) {
        world_->saw(Seen::broker_pauses);
        broker.pause(some_outage());
    } else if (fault == Fault::stall_store) {
        broker.stall_store(some_length());
    } else if (mix_->frames_outlive_connections && random_->percent(50)) {
        crash_with_frames_in_flight(broker);
    } else {
        const bool silently = random_->percent(30);
        broker.crash(some_downtime(), silently);
    }
}

void Storm::fault_at_lone_broker(Fault fault, LoneBroker& broker) {
    if (fault != Fault::restore_backup) {
        fault_at_broker(fault, broker);
    } else if (random_->percent(50)) {
        cluster_->stage().store.back_up();
    } else {
        const bool silently = random_->percent(30);
        broker.crash_and_restore(some_downtime(), silently);
    }
}

void Storm::fault_in_group(Fault fault) {
    const auto& brokers = cluster_->group().brokers;
    const Broker* leader = cluster_->leader();
    const bool at_leader = leader != nullptr && random_->percent(75);
    GroupBroker& broker = *brokers[at_leader ? leader->address() : random_->below(brokers.size())];
    SharedStore& store = cluster_->stage().shared_store;
    switch (fault) {
        case Fault::stop_broker: broker.stop(some_downtime()); break;
        case Fault::cut_from_store: broker.store_link().cut(some_outage()); break;
        case Fault::split_cluster: split_cluster(broker); break;
        case Fault::hide_broker: hide_from_some_nodes(broker, some_outage()); break;
        case Fault::store_outage: {
            const bool restarts = random_->percent(50);
            store.go_down(some_downtime(), restarts);
            break;
        }
        case Fault::restore_backup:
            // An old backup, or a replica that has stopped following just now.
            if (random_->percent(70)) store.back_up();
            world_->after(some_length(), [this, &store] {
                if (!stopped_) store.go_back(random_->skewed(mix_->term));
            });
            break;
        default: fault_at_broker(fault, broker);
    }
}

void Storm::hide_from_some_nodes(const Broker& broker, Duration length) {
    for (Node* node : slots_) {
        if (node->sheltered() || random_->percent(50)) continue;
        world_->saw(Seen::hidden_brokers);
        node->process().log(
            [&] { return "FAULT cannot reach b" + std::to_string(broker.address() + 1) + " for " + text_of(length); });
        node->link().hide(broker.address(), length);
    }
}

// Where a split brain would do harm: the leader's last answers come late, and then it keeps some nodes, while the
// others are already looking for its successor.
void Storm::split_cluster(GroupBroker& broker) {
    const Duration length = mix_->term + random_->up_to(mix_->term + (2 * mix_->lease()));
    const Duration lead = random_->up_to(mix_->term);
    hide_from_some_nodes(broker, lead + length);
    broker.store_link().lag_answers(random_->up_to(mix_->term / 2), lead);
    world_->after(lead, [this, &broker, length] {
        if (!stopped_) broker.store_link().cut(length);
    });
}

// Left to chance, a frame of one run would hardly ever arrive during the next.
void Storm::crash_with_frames_in_flight(Broker& broker) {
    const Duration lead = mix_->lease() / 2;
    for (Node* node : slots_) {
        if (node->sheltered()) continue;
        const Way way = random_->one_of({events_down, control_down, control_up});
        node->link().lag(Ways().set(way), lead + random_->up_to(2 * mix_->lease()), lead);
    }
    world_->log("", [] { return "FAULT frames are held up, to outlive the broker"; });
    world_->after(lead, [this, &broker] {
        if (!stopped_) broker.crash(random_->skewed(mix_->lease()), false);
    });
}

void Storm::fault_on_link(Fault fault, Node& node) {
    const Duration length = some_length();
    const Ways ways = random_->percent(30) ? all_ways : Ways(1 + random_->below(15));
    const auto log = [&](const char* what) {
        node.process().log([&] {
            constexpr std::array names{" control-up", " control-down", " events-up", " events-down"};
            std::string text = std::string("FAULT ") + what + " for " + text_of(length);
            for (std::size_t way = 0; fault != Fault::disconnect && way < ways.size(); ++way) {
                if (ways[way]) text += names.at(way);
            }
            return text;
        });
    };
    if (fault == Fault::cut) {
        log("cut");
        const bool both = (ways[control_up] || ways[events_up]) && (ways[control_down] || ways[events_down]);
        world_->saw(both ? Seen::two_way_cuts : Seen::one_way_cuts);
        node.link().cut(ways, length);
    } else if (fault == Fault::lag) {
        log("lag");
        node.link().lag(ways, random_->up_to(mix_->lease()), length);
    } else {
        log("disconnected");
        world_->saw(Seen::disconnections);
        node.link().disconnect(length);
    }
}

void Storm::fault_at_node(Fault fault, std::size_t slot) {
    Node& node = *slots_[slot];
    const Duration length = some_length();
    switch (fault) {
        case Fault::pause_node:
            world_->saw(Seen::node_pauses);
            node.process().pause(length);
            break;
        case Fault::crash_node:
            world_->saw(Seen::node_crashes);
            node.process().log([] { return "FAULT crashes"; });
            node.crash();
            replace_node(slot);
            break;
        case Fault::close_node:
            as_application(node, Duration::zero(), [this, &node, slot] {
                if (!node.open()) return;
                node.close(random_->skewed(mix_->lease()));
                replace_node(slot);
            });
            break;
        case Fault::slow_listeners: node.dispatcher().slow_down(some_length(), length); break;
        case Fault::throwing_listeners: node.dispatcher().make_throw(random_->one_of({30, 70, 100}), length); break;
        case Fault::out_of_memory:
            if (random_->percent(30)) as_application(node, Duration::zero(), [&node] { node.run_out_of_memory(); });
            break;
        case Fault::churn:
            for (std::uint64_t left = 1 + random_->below(6); left > 0; --left) {
                as_application(node, random_->skewed(length), [this, &node] {
                    const std::size_t which = random_->below(6);
                    which < node.registrations() ? node.unregister(which) : register_something(node);
                });
            }
            break;
        default:
            for (std::uint64_t left = 2 + random_->below(20); left > 0; --left) {
                as_application(node, random_->skewed(length / 8), [this, &node, slot] {
                    follows(slot) ? commit() : static_cast<void>(node.write(some_write()));
                });
            }
    }
}

}  // namespace wipecast::sim
