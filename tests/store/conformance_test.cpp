// What every store must do. A new kind of store is one more subcase in StoreUnderTest.

#include <doctest/doctest.h>

#include "tests/store/commits.hpp"
#include "tests/store/empty_database.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

class StoreUnderTest {
public:
    StoreUnderTest() {
        SUBCASE("memory") { options_.store = "memory"; }
        SUBCASE("SQLite") { options_.store = directory_.file("log.db"); }
        SUBCASE("SQLite, not synced") { options_ = {.store = directory_.file("log.db"), .sync = Sync::os}; }
#ifdef WIPECAST_POSTGRES
        SUBCASE("PostgreSQL") { options_.store = empty_database().url(); }
#endif
    }

    /// Drops the store without ending its run, as a crash does, and opens it again.
    detail::RecoveredLog restart(const detail::RunStart& start) {
        store_.reset();
        store_ = detail::open_store(options_);
        REQUIRE(store_->durable() == (options_.store != "memory"));
        if (const auto lease = store_->open_lease_store())
            REQUIRE(lease->take(lease->look().stamp, start.lease_id, "a broker"));
        detail::RecoveredLog log = store_->begin_run(start);
        CHECK_NOTHROW(detail::check_recovered(log));
        if (!store_->durable()) check_empty(log, start);
        return log;
    }
    static void check_empty(const detail::RecoveredLog& log, const detail::RunStart& start) {
        CHECK(log.history == start.unused_history);
        CHECK(log.position == 0);
        CHECK(log.records.empty());
        CHECK(log.heads.empty());
        CHECK(log.runs.empty());
    }
    detail::Store* operator->() { return store_.get(); }

private:
    TempDirectory directory_;
    BrokerOptions options_;
    std::unique_ptr<detail::Store> store_;
};

}  // namespace

TEST_CASE("a store gives back every field that was committed and where each run ended, or else a new history") {
    StoreUnderTest store;
    StoreUnderTest::check_empty(store.restart(run_number(1)), run_number(1));
    store->commit(commit_of(1, 2));
    store.restart(run_number(2));
    if (!store->durable()) return;
    store->commit(commit_of(3, 3));
    store->end_run();

    const detail::RecoveredLog log = store.restart(run_number(3));
    CHECK(log.history == 101);
    CHECK(log.why_new_history.empty());
    CHECK(log.heads.at("cube") == 3);
    REQUIRE(keys_in(log.records) == "key-1 key-2 key-3 ");
    for (const detail::Record& record : log.records) {
        CHECK(detail::checksum_of(record) == detail::checksum_of(record_at(record.position)));
    }
    REQUIRE(log.runs.size() == 2);
    CHECK((log.runs[0].run == 1 && log.runs[0].end == 2));
    CHECK((log.runs[1].run == 2 && log.runs[1].end == 3));
    CHECK(store->size_bytes() > 0);
}

TEST_CASE("a store takes the same records again, and remembers the head of an entity whose records it trimmed") {
    StoreUnderTest store;
    store.restart(run_number(1));
    store->commit(commit_of(1, 1));
    store->commit(commit_of(1, 2));
    detail::Commit commit = commit_of(3, 3);
    commit.records[0].batch.entity = "table";
    commit.records[0].batch.first = 1;
    commit.keep_from = 3;
    store->commit(commit);

    const detail::RecoveredLog log = store.restart(run_number(2));
    if (!store->durable()) return;
    CHECK(keys_in(log.records) == "key-3 ");
    CHECK(log.heads.at("cube") == 2);
    CHECK(log.heads.at("table") == 1);
}

TEST_CASE("a store forgets entities and keeps their floor, also when given the same work again") {
    StoreUnderTest store;
    store.restart(run_number(1));
    detail::Commit earlier = commit_of(1, 3);
    earlier.records[2].batch.entity = "table";
    earlier.records[2].batch.first = 1;
    store->commit(earlier);
    detail::Commit commit = commit_of(4, 4);
    commit.records[0].batch.first = 3;
    commit.records[0].forgetting = std::make_shared<const detail::Forgetting>(detail::Forgetting{{"cube", "table"}, 2});
    commit.keep_from = 4;
    store->commit(commit);
    store->commit(commit);

    const detail::RecoveredLog log = store.restart(run_number(2));
    if (!store->durable()) return;
    CHECK(log.floor == 2);
    CHECK(log.heads == std::map<std::string, detail::Sequence>{{"cube", 3}});
    CHECK(keys_in(log.records) == "key-4 ");
    detail::RunStart anew = run_number(3);
    anew.new_history = true;
    CHECK(store.restart(anew).floor == 0);
}

TEST_CASE("a new history empties a store's log, and leaves it the latest failures and the lease") {
    StoreUnderTest store;
    store.restart(run_number(1));
    detail::Commit commit = commit_of(1, 2);
    commit.failures = {{.key = "a"}, {.key = "b"}, {"query-1", "cube", "'c'", 3, "it threw", 2, UINT64_MAX, {}}};
    store->commit(commit);

    detail::RunStart start = run_number(2, detail::Millis(50));
    start.new_history = true;
    start.lease_id = run_number(1).lease_id;
    StoreUnderTest::check_empty(store->begin_run(start), start);
    const detail::RecoveredLog log = store.restart(run_number(3));
    if (!store->durable()) return;
    CHECK(log.history == 102);
    CHECK(log.records.empty());
    CHECK(log.earlier_lease.count() == 1000);
    REQUIRE(log.failures.size() == 2);
    CHECK(log.failures[0].key == "b");
    const Failure& last = log.failures[1];
    CHECK(last.node + ' ' + last.entity + ' ' + last.key + ' ' + last.reason == "query-1 cube 'c' it threw");
    CHECK((last.attempts == 3 && last.sequence == 2 && last.node_id == UINT64_MAX));
}

TEST_CASE("a store remembers a longer lease until a commit says that its grants have run out") {
    StoreUnderTest store;
    store.restart(run_number(1, detail::Millis(9000)));
    store.restart(run_number(2));
    if (!store->durable()) return;
    CHECK(store.restart(run_number(3)).earlier_lease.count() == 9000);
    store->commit(commit_of(1, 1));
    CHECK(store.restart(run_number(4)).earlier_lease.count() == 1000);
}

TEST_CASE("a store keeps durable nodes through restarts and a new history, or says that it will lose them") {
    StoreUnderTest store;
    CHECK(store.restart(run_number(1)).why_no_durables == "");
    const std::string odd_name("\0all\n", 5);
    const detail::DurableRecord of_all{.every = true};
    detail::Commit commit = commit_of(1, 3);
    commit.durables = {{"edge 'é'", durable_at(1)}, {odd_name, of_all}};
    store->commit(commit);
    store->commit(commit);
    store->commit(commit_of({{"edge 'é'", durable_at(3)}}));

    const detail::RecoveredLog log = store.restart(run_number(2));
    CHECK(log.loses_durables == !store->durable());
    if (!store->durable()) return;
    const Register expected{{"edge 'é'", durable_at(3)}, {odd_name, of_all}};
    CHECK((log.durables == expected));
    detail::RunStart anew = run_number(3);
    anew.new_history = true;
    CHECK((store.restart(anew).durables == expected));
    CHECK((store.restart(run_number(4)).durables == expected));
}

TEST_CASE("a store forgets a durable node, and takes the name again") {
    StoreUnderTest store;
    store.restart(run_number(1));
    if (!store->durable()) return;
    store->commit(commit_of({{"gone", durable_at(0)}, {"back", durable_at(0)}, {"later", durable_at(0)}}));
    store->commit(commit_of({{"gone", std::nullopt}, {"back", std::nullopt}, {"later", std::nullopt}, {"never", {}}}));
    store->commit(commit_of({{"back", detail::DurableRecord{.entities = {"table"}}}}));
    Register expected{{"back", {.entities = {"table"}}}};
    CHECK((store.restart(run_number(2)).durables == expected));

    store->commit(commit_of({{"later", durable_at(0)}}));
    expected["later"] = durable_at(0);
    CHECK((store.restart(run_number(3)).durables == expected));
}

TEST_CASE("a durable node's cursor that is beyond the log is void") {
    StoreUnderTest store;
    store.restart(run_number(1));
    if (!store->durable()) return;
    store->commit(commit_of({{"edge", durable_at(1)}}));
    CHECK(store.restart(run_number(2)).durables.at("edge").history == 0);
}

}  // namespace wipecast::test
