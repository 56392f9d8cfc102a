#include <doctest/doctest.h>

#include "tests/simulation/promises/liveness.hpp"

namespace wipecast {
namespace {

/// A cache of users, whose source has one process so far.
struct GuardedShop {
    static sim::Mix mix() {
        sim::Mix mix{
            .durable = true,
            .guards = {{.source = "shop", .entities = {"user", "page", "cube"}, .max_lag = std::chrono::seconds(1)}}};
        mix.broker.guards = mix.guards;
        return mix;
    }

    GuardedShop() {
        reader.add_cache(sim::user);
        cluster.sourced().follow(first);
        REQUIRE(cluster.run_until([&] { return reader.fresh(sim::user); }, std::chrono::seconds(1)));
        cluster.run_for(std::chrono::seconds(1));
    }

    [[nodiscard]] std::size_t resets() { return cluster.stage().ledger.events(sim::user).size(); }
    bool lapses_within(detail::Duration time) {
        return cluster.run_until([&] { return !reader.fresh(sim::user); }, time);
    }
    Receipt sync(sim::EntityId entity, detail::Duration time) {
        const detail::Claim claim = cluster.sourced().sync(reader, sim::EntitySet().set(entity));
        cluster.run_until([&] { return claim.outcome->is_final(); }, time);
        return claim.outcome->receipt(0);
    }

    sim::World world{1, false};
    sim::Cluster cluster{world, mix()};
    sim::Node& reader = cluster.join();
    sim::Node& first = cluster.join();
};

TEST_CASE_FIXTURE(GuardedShop, "a second process joins a source and outlives the first, with no reset and no bypass") {
    REQUIRE(resets() == 1);
    cluster.sourced().follow(cluster.join());
    CHECK_FALSE(lapses_within(std::chrono::seconds(1)));
    first.crash();
    CHECK_FALSE(lapses_within(std::chrono::seconds(5)));
    CHECK(resets() == 1);
}

TEST_CASE_FIXTURE(GuardedShop, "a process that replaces a dead one resets the entity before the cache must bypass") {
    first.crash();
    cluster.sourced().follow(cluster.join());
    CHECK_FALSE(lapses_within(std::chrono::seconds(5)));
    CHECK(resets() == 2);
}

TEST_CASE_FIXTURE(GuardedShop, "a restart of the broker is no gap for a source") {
    cluster.lone_broker()->crash(std::chrono::milliseconds(10), false);
    cluster.run_for(std::chrono::seconds(3));
    CHECK(reader.fresh(sim::user));
    CHECK(resets() == 1);
}

TEST_CASE_FIXTURE(GuardedShop, "with a dead source a sync settles as fenced, and the status names the source") {
    CHECK(sync(sim::user, std::chrono::milliseconds(10)).applied == 1);
    first.crash();
    const Receipt receipt = sync(sim::user, std::chrono::seconds(2));
    REQUIRE(receipt.settled());
    CHECK(receipt.code == Code::source_lagging);
    CHECK(receipt.stragglers.size() == 1);
    CHECK_FALSE(reader.fresh(sim::user));
    const Status status = cluster.leader()->status();
    CHECK(status.sources.at(0).withheld.size() == 3);
    CHECK(status.nodes.at(0).reason == "source \"shop\" has not vouched for \"user\": no process serves it");
}

}  // namespace
}  // namespace wipecast
