#include "tests/simulation/mix.hpp"

#include <algorithm>

#include "tests/simulation/schema.hpp"

namespace wipecast::sim {

Mix Mix::draw(Random& random) {
    const auto sometimes = [&](std::initializer_list<std::uint64_t> chances) {
        return random.percent(50) ? random.one_of(chances) : 0;
    };
    Mix mix;
    BrokerSettings& broker = mix.broker;
    broker.lease = random.one_of<Millis>({300ms, 1s, 3s});
    broker.ack_timeout = broker.lease / random.one_of({3, 12, 12, 30});
    broker.retry_limit = random.one_of({1, 2, 3, 3, 5});
    if (random.percent(50)) broker.retain = random.one_of({1, 1000, 4000});
    if (random.percent(30)) broker.replay_window_bytes = random.one_of({1, 1000});
    if (random.percent(20)) broker.max_uncommitted_bytes = 600;
    if (random.percent(30)) broker.max_commit_bytes = random.one_of({1, 600});
    const Duration lease = mix.lease();
    if (random.percent(33)) mix.brokers = random.one_of({2, 3});
    const bool group = mix.brokers > 1;
    mix.durable = group || random.percent(60);
    mix.lease_changes = mix.durable && random.percent(25);
    if (mix.durable || random.percent(30)) mix.commit_delay = lease / random.one_of({10, 100, 1000});

    mix.nodes = 2 + random.below(4);
    mix.shelters_a_node = random.percent(30);
    mix.drift = random.percent(70);
    if (random.percent(40)) mix.outbox.events = random.one_of({1, 4, 16});
    if (random.percent(15)) mix.outbox.bytes = 2000;
    if (random.percent(40)) mix.inbox_bytes = random.one_of({1, 600, 2000});
    mix.observers = sometimes({20});
    mix.every_listeners = sometimes({20, 60});
    if (random.percent(20)) {
        // An entity is idle only while no node names it and the log has dropped its events.
        broker.entities_kept = random.one_of({0, 1, 2});
        broker.retain = random.one_of({1, 1, 1000});
        mix.most_registrations = 2;
        mix.every_listeners = random.one_of({20, 90});
    }
    mix.hasty_registrations = random.percent(25) ? 30 : 0;
    mix.first_revision_nodes = sometimes({30});
    mix.one_port_nodes = sometimes({10, 40});

    mix.latency = lease / random.one_of({20, 100, 1000});
    mix.loss = sometimes({1, 5, 20});
    mix.doubling = sometimes({2, 20});
    mix.long_delays = sometimes({1, 5});
    mix.reorders = random.percent(60);
    mix.frames_outlive_connections = random.percent(50);

    mix.throws = sometimes({2, 10});
    mix.built_in_writes = sometimes({3, 25});
    mix.reset_writes = sometimes({3, 15});
    mix.forbidden_writes = sometimes({3, 15});
    mix.load_time = lease * 4 / random.one_of({1, 8, 100});
    mix.write_gap = lease / random.one_of({1, 3, 8});
    mix.read_gap = lease / random.one_of({4, 12});
    mix.fault_gap = lease / random.one_of({1, 2, 4});
    for (int fault = 0; fault <= static_cast<int>(group ? Fault::store_outage : Fault::stall_store); ++fault) {
        if (random.percent(50)) mix.faults.push_back(static_cast<Fault>(fault));
    }
    if (random.percent(35)) mix.draw_sources(random);
    if (!group) return mix;

    mix.term = broker.lease * random.one_of({2, 2, 3, 6}) / 3;
    // A store that goes back in time forgets the term of its leader, and a rival can then only assume its own.
    mix.terms_differ = std::ranges::count(mix.faults, Fault::restore_backup) == 0 && random.percent(50);
    mix.store_mishaps = sometimes({1, 5});
    return mix;
}

void Mix::draw_sources(Random& random) {
    Guard guard{.source = "shop", .max_lag = broker.lease * random.one_of({2, 3, 6}) / 3};
    for (const EntityId entity : guarded_entities) guard.entities.push_back(name_of(entity));
    guards.push_back(guard);
    guard.source = "annex";
    if (random.percent(20)) guards.push_back(guard);
    if (brokers > 1 || random.percent(80)) broker.guards = guards;
    followers = random.one_of({1, 1, 2});
    nodes += followers;
    if (random.percent(30)) follower_delay = Duration(guard.max_lag) / random.one_of({1, 2});
    commit_gap = write_gap;
    bulk_jobs = random.percent(20);
    if (bulk_jobs) {
        // The follower's outbox then becomes a reset of `all`, which nodes are slow to get, and little else evicts.
        outbox.events = 1;
        loss = 20;
        broker.ack_timeout = broker.lease / 3;
        commit_gap = lease() / 4;
        write_gap = 10 * lease();
        load_time = lease() / 25;
        follower_delay = {};
        faults = {Fault::cut};
    }
    cube_is_unfed = random.percent(15);
    syncs = random.one_of({0, 20, 60});
}

void Mix::draw_durables(Random& random) {
    if (random.percent(12)) collapse_after = random.one_of({1, 3, 20});
    if (!random.percent(30)) return;
    durable_names = random.one_of({1, 2, 3});
    shelters_a_durable = durable_names > 1 && random.percent(40);
    if (durable_names > 1 && random.percent(25)) broker.max_durables = durable_names - 1;
    if (random.percent(60)) again = lease() * random.one_of({1, 8}) / 4;
    if (random.percent(25)) collapse_after = random.one_of({1, 3, 20});
}

void Mix::draw_aim(Random& random) {
    if (followers == 0 && random.percent(4)) {
        // An entity comes and is forgotten while a node that takes every entity has no session.
        broker.entities_kept = broker.retain = 1;
        most_registrations = 1;
        every_listeners = 100;
        built_in_writes = 0;
        write_gap = lease();
        fault_gap = lease() / 2;
        faults = {Fault::disconnect};
    } else if (followers > 0 && !bulk_jobs && random.percent(12)) {
        // A sync comes while the reset of `all` that a follower's outbox became has yet to reach a reader.
        outbox.events = 1;
        loss = 20;
        broker.ack_timeout = broker.lease / 3;
        commit_gap = lease() / 8;
        write_gap = 10 * lease();
        read_gap = load_time = lease() / 25;
        follower_delay = {};
        syncs = 100;
        faults = {Fault::burst};
    }
}

void Mix::draw_losses(Random& random) {
    if (random.percent(30)) broker.max_lost = 1;
    if (random.percent(50)) broker.lost_shown_for = lease() * random.one_of({1, 3});
}

std::string Mix::text() const {
    using std::to_string;
    const std::string group = brokers > 1 ? to_string(brokers) + " brokers, term " + text_of(term) + ", " : "";
    return group + to_string(nodes) + " nodes, " + (durable ? "durable" : "memory") + " store, lease " +
           text_of(lease()) + ", ack timeout " + text_of(broker.ack_timeout) + ", retry limit " +
           to_string(broker.retry_limit) + ", log " + to_string(broker.retain) + " B, inbox " + to_string(inbox_bytes) +
           " B, outbox " + to_string(outbox.events) + " events, loss " + to_string(loss) + "%" +
           (reorders ? ", reordering" : "") + (frames_outlive_connections ? ", frames outlive connections" : "") +
           (drift ? ", drift" : "") + (durable_names > 0 ? ", " + to_string(durable_names) + " durable names" : "") +
           (collapse_after > 0 ? ", collapse after " + to_string(collapse_after) : "") +
           (followers > 0 ? ", " + to_string(followers) + " followers, max-lag " + text_of(guards.front().max_lag)
                          : "");
}

}  // namespace wipecast::sim
