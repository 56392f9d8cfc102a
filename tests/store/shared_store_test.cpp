// What a store that brokers share must do beyond the conformance test.

#include <fstream>
#include <sstream>

#include <doctest/doctest.h>

#include "broker/store/postgres/schema.hpp"
#include "tests/store/commits.hpp"
#include "tests/store/empty_database.hpp"
#include "tests/store/samples.hpp"

namespace wipecast::test {
namespace {

/// One broker's hold on the store.
struct Contender {
    explicit Contender(const PostgresProcess& server) : Contender(server.url()) {}
    explicit Contender(const std::string& url)
        : store(detail::open_store({.store = url, .term = patience})), leases(store->open_lease_store()) {}

    [[nodiscard]] bool take(std::uint64_t run) const {
        return leases->take(leases->look().stamp, run_number(run).lease_id, "broker-" + std::to_string(run));
    }
    detail::RecoveredLog lead(std::uint64_t run) {  // NOLINT(readability-make-member-function-const): it writes.
        REQUIRE(take(run));
        return store->begin_run(run_number(run));
    }

    std::unique_ptr<detail::Store> store;
    std::unique_ptr<detail::LeaseStore> leases;
};

}  // namespace

TEST_CASE("once the lease is taken, the deposed leader can neither write, renew, release nor begin a run") {
    const PostgresProcess& server = empty_database();
    Contender deposed(server);
    Contender successor(server);
    deposed.lead(1);
    deposed.store->commit(commit_of(1, 1));

    REQUIRE(successor.take(2));
    CHECK_THROWS_AS(deposed.store->commit(commit_of(2, 2)), Unavailable);
    CHECK_FALSE(deposed.leases->renew(run_number(1).lease_id));
    deposed.leases->release(run_number(1).lease_id);
    CHECK_THROWS_AS(
        std::ignore = deposed.store->begin_run({.run = 9, .new_history = true, .lease_id = run_number(1).lease_id}),
        Unavailable);

    const detail::LeaderLease lease = deposed.leases->look();
    CHECK((!lease.vacant && lease.term == 2 && lease.holder == "broker-2" && lease.term_length == patience));
    CHECK(keys_in(successor.store->begin_run(run_number(2)).records) == "key-1 ");
}

TEST_CASE("a lease cannot be taken by a look from before a renewal or a rival's take, and is vacant only if released") {
    const PostgresProcess& server = empty_database();
    Contender leader(server);
    const Contender rival(server);
    const detail::LeaderLease unused = rival.leases->look();
    CHECK_FALSE(unused.vacant);
    leader.lead(1);
    CHECK_FALSE(rival.leases->take(unused.stamp, 7, "rival"));

    const detail::LeaderLease held = rival.leases->look();
    CHECK(rival.leases->look().stamp == held.stamp);
    REQUIRE(leader.leases->renew(run_number(1).lease_id));
    CHECK_FALSE(rival.leases->take(held.stamp, 7, "rival"));

    leader.leases->release(run_number(1).lease_id);
    CHECK(rival.leases->look().vacant);
    CHECK_THROWS_AS(leader.store->commit(commit_of(1, 1)), Unavailable);
}

TEST_CASE("a write that landed although its answer was lost is not made twice") {
    const PostgresProcess& server = empty_database();
    Contender leader(server);
    leader.lead(1);
    // The same run through another connection, as a statement that was given up would be.
    Contender unheard(server);
    std::ignore = unheard.store->begin_run(run_number(1));
    detail::Commit commit = commit_of(1, 2);
    commit.failures = {{.key = "a"}};
    unheard.store->commit(commit);

    commit.records.push_back(record_at(3));
    leader.store->commit(commit);
    detail::Commit trimming = commit_of(4, 4);
    trimming.keep_from = 4;
    leader.store->commit(trimming);
    unheard.store->commit(commit_of(3, 3));

    const detail::RecoveredLog log = leader.lead(2);
    CHECK(keys_in(log.records) == "key-4 ");
    CHECK(log.failures.size() == 1);
    CHECK(log.runs.size() == 1);
}

TEST_CASE("what a standby has read ahead follows the log as it grows, is trimmed and goes back in time") {
    const PostgresProcess& server = empty_database();
    Contender leader(server);
    Contender standby(server);
    leader.lead(1);
    leader.store->commit(commit_of(1, 3));
    standby.store->idle(false);
    detail::Commit commit = commit_of(4, 4);
    std::string expected = "key-1 key-2 key-3 key-4 ";

    SUBCASE("it is not read twice") { server.sql("UPDATE wipecast_store.batches SET origin = 'damaged'"); }
    SUBCASE("trimmed in part") {
        commit.keep_from = 3;
        expected = "key-3 key-4 ";
    }
    SUBCASE("trimmed wholly") {
        commit.keep_from = 4;
        expected = "key-4 ";
    }
    SUBCASE("another past") {
        server.sql(
            "DELETE FROM wipecast_store.batches WHERE position = 3; UPDATE wipecast_store.state SET position = 2;"
            "UPDATE wipecast_store.heads SET sequence = 2");
        leader = Contender(server);
        leader.lead(2);
        commit = commit_of(3, 4);
        commit.records[0].batch.block = record_at(9).batch.block;
        expected = "key-1 key-2 key-9 key-4 ";
    }
    leader.store->commit(commit);
    CHECK(keys_in(standby.lead(3).records) == expected);
}

TEST_CASE("a commit and a log larger than one statement come back whole") {
    const PostgresProcess& server = empty_database();
    Contender leader(server);
    leader.lead(1);
    detail::Commit commit = commit_of(1, 700);
    detail::BlockWriter block;
    block.add(1, std::string(8000, 'k'));
    for (detail::Record& record : commit.records) record.batch.block = std::make_shared<std::string>(block.view());
    leader.store->commit(commit);

    const detail::RecoveredLog log = leader.lead(2);
    CHECK(log.records.size() == 700);
    CHECK(log.heads.at("cube") == 700);
}

TEST_CASE("a late write of a durable node undoes neither a newer one nor its forgetting") {
    const PostgresProcess& server = empty_database();
    Contender leader(server);
    leader.lead(1);
    // The same run through another connection, whose writes are numbered like the leader's first ones.
    Contender late(server);
    std::ignore = late.store->begin_run(run_number(1));
    detail::Commit first = commit_of(1, 2);
    first.durables = {{"moved", durable_at(1)}, {"gone", durable_at(1)}};
    leader.store->commit(first);
    leader.store->commit(commit_of({{"moved", durable_at(2)}, {"gone", std::nullopt}}));
    late.store->commit(first);

    Contender successor(server);
    CHECK((successor.lead(2).durables == Register{{"moved", durable_at(2)}}));
    CHECK(server.sql("SELECT count(*) FROM wipecast_store.durables") == "1\n");
    CHECK_THROWS_AS(leader.store->commit(commit_of({{"moved", std::nullopt}})), Unavailable);
    successor.store->commit(commit_of({{"moved", durable_at(1)}}));
    CHECK((leader.lead(3).durables == Register{{"moved", durable_at(1)}}));
}

TEST_CASE("a PostgreSQL store's format rises with its first durable node, and never falls") {
    const PostgresProcess& server = empty_database();
    Contender leader(server);
    leader.lead(1);
    const auto format_after = [&](const detail::Commit& commit) {
        leader.store->commit(commit);
        return server.sql("SELECT version FROM wipecast_store.format");
    };
    SUBCASE("from 1") { CHECK(format_after(commit_of(1, 1)) == "1\n"); }
    SUBCASE("from 2") { CHECK(format_after(forgetting_at(1)) == "2\n"); }
    CHECK(server.sql("SELECT to_regclass('wipecast_store.durables') IS NULL") == "t\n");
    CHECK(format_after(commit_of({{"edge", durable_at(1)}})) == "3\n");
    CHECK(format_after(forgetting_at(2)) == "3\n");
    CHECK(format_after(commit_of({{"edge", std::nullopt}})) == "3\n");
}

TEST_CASE("a role that cannot make the table of durable nodes still serves, and keeps them once it is there") {
    const PostgresProcess& server = empty_database();
    Contender owner(server);
    const std::string grant = "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA wipecast_store TO modest";
    server.sql("CREATE ROLE modest LOGIN; GRANT USAGE ON SCHEMA wipecast_store TO modest;" + grant);
    Contender modest(server.url() + "?user=modest");
    CHECK(modest.lead(1).why_no_durables.find("needs CREATE on the schema wipecast_store") != std::string::npos);
    modest.store->commit(commit_of(1, 1));

    owner.lead(2);
    owner.store->commit(commit_of({{"edge", durable_at(0)}}));
    server.sql(grant);
    CHECK(modest.lead(3).why_no_durables == "");
    modest.store->commit(commit_of({{"edge", durable_at(1)}}));
    CHECK((owner.lead(4).durables == Register{{"edge", durable_at(1)}}));
}

TEST_CASE("a damaged durable node in PostgreSQL is refused with a remedy that works") {
    const PostgresProcess& server = empty_database();
    Contender leader(server);
    leader.lead(1);
    leader.store->commit(commit_of({{"edge", durable_at(0)}}));
    server.sql(R"(UPDATE wipecast_store.durables SET entities = '\x0a')");
    CHECK_THROWS_WITH_AS(leader.lead(2), doctest::Contains("\"edge\" is damaged; delete its row"), Unavailable);
    server.sql("DELETE FROM wipecast_store.durables");
    CHECK(leader.lead(3).durables.empty());
}

namespace {

detail::RecoveredLog open_sample(const std::string& name) {
    const PostgresProcess& server = empty_database();
    std::ostringstream sample;
    sample << std::ifstream(WIPECAST_STORE_SAMPLES "/" + name).rdbuf();
    // As if it had been written here, for a store that was loaded from a dump rightly begins a new history.
    server.sql(sample.str() + "UPDATE wipecast_store.state SET lineage = " + detail::postgres::lineage_sql);
    return Contender(server).lead(9);
}

}  // namespace

TEST_CASE("a PostgreSQL store of format 3 opens with its durable nodes") {
    check_sample_of_format_3(open_sample("postgres-version-3.sql"));
}

TEST_CASE("a PostgreSQL store of format 2 opens with its floor") {
    const detail::RecoveredLog log = open_sample("postgres-version-2.sql");
    CHECK(log.why_new_history == "");
    CHECK(keys_in(log.records) == "k k k k ");
    CHECK((log.floor == 3 && log.heads.size() == 5 && log.heads.at("product") == 7));
}

TEST_CASE("a PostgreSQL store of format 1 opens whole") {
    const detail::RecoveredLog log = open_sample("postgres-version-1.sql");
    CHECK(log.why_new_history == "");
    CHECK(keys_in(log.records) == "sales orders ventes-é ");
    CHECK((log.heads.at("cube") == 2 && log.heads.at("table") == 1));
    CHECK(log.runs.size() == 2);
    CHECK(log.earlier_lease.count() == 3000);
    REQUIRE(log.failures.size() == 1);
    CHECK(log.failures[0].node + ' ' + log.failures[0].key == "query-1 orders");
}

}  // namespace wipecast::test
