// Reads that never wait.

#include <functional>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"
#include "tests/support/bulk.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("one lookup loads, another waits and is told once, and a third hits") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    Lookup<int> first = cache.lookup(std::string("k"));
    Lookup<int> second = cache.lookup("k");
    REQUIRE(first.step() == Step::load);
    REQUIRE(second.step() == Step::wait);
    CHECK(first.key() == "k");
    int calls = 0;
    second.on_ready([&] { ++calls; });
    CHECK(calls == 0);

    in_background([moved = std::make_shared<Lookup<int>>(std::move(first))] {
        moved->complete(7);
        return *moved->value();
    }).get();
    CHECK(calls == 1);
    second.on_ready([&] { ++calls; });
    CHECK(calls == 2);
    REQUIRE(second.step() == Step::done);
    CHECK(*second.value() == 7);

    Lookup<int> third = cache.lookup("k");
    REQUIRE(third.step() == Step::done);
    third.on_ready([&] { ++calls; });
    CHECK(calls == 3);
    CHECK(third.value() == second.value());
    CHECK(summary(cache.stats()) == "1 hits, 2 misses, 0 bypasses, 0 evictions, 1 entries");
}

TEST_CASE("a lookup's failure reaches those who share it, and a wrong step is an error") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    Lookup<int> first = cache.lookup("k");
    Lookup<int> second = cache.lookup("k");
    CHECK_THROWS_WITH_AS(std::ignore = first.value(), doctest::Contains("at Step::load"), UsageError);
    CHECK_THROWS_WITH_AS(second.complete(1), doctest::Contains("at Step::wait"), UsageError);
    CHECK_THROWS_AS(first.fail(nullptr), UsageError);
    CHECK_THROWS_AS(std::ignore = cache.lookup("\xff"), InvalidInput);
    second.on_ready([] { throw std::logic_error("not the loader's business"); });

    first.fail(std::make_exception_ptr(std::range_error("down")));
    CHECK_THROWS_AS(first.complete(1), UsageError);
    REQUIRE(second.step() == Step::done);
    CHECK_THROWS_AS(std::ignore = first.value(), std::range_error);
    CHECK_THROWS_AS(std::ignore = second.value(), std::range_error);
    CHECK(cache.lookup("k").step() == Step::load);
}

TEST_CASE("a lookup takes no value before it has said Step::load") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    Lookup<int> one = cache.lookup("k");
    BatchLookup<int> many = cache.lookup_many({"a"});
    CHECK_THROWS_WITH_AS(one.complete(1), doctest::Contains("before its step"), UsageError);
    CHECK_THROWS_AS(many.batch().put("a", 1), UsageError);
    CHECK_THROWS_AS(many.complete(), UsageError);
    CHECK(cache.stats().entries == 0);
    loading(std::move(one)).complete(2);
    CHECK(*cache.peek("k") == 2);
}

static_assert(detail::LoaderResult<const char*, std::string> && detail::LoaderResult<std::unique_ptr<int>, int>);
static_assert(!detail::LoaderResult<void, int> && !detail::LoaderResult<std::optional<int>, int>);

TEST_CASE("an abandoned load passes to one waiter, and a destroyed waiter is not called") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    std::optional<Lookup<int>> first = cache.lookup("k");
    std::optional<Lookup<int>> gone = cache.lookup("k");
    Lookup<int> heir = cache.lookup("k");
    Lookup<int> last = cache.lookup("k");
    std::string called;
    gone->on_ready([&] { called += "gone "; });
    heir.on_ready([&] { called += "heir "; });
    gone.reset();
    first.reset();
    CHECK(called == "heir ");
    REQUIRE(heir.step() == Step::load);
    REQUIRE(last.step() == Step::wait);
    heir.complete(2);
    REQUIRE(last.step() == Step::done);
    CHECK(*last.value() == 2);
}

TEST_CASE("a lookup that began before an invalidation is not stored, and a later one does not wait for it") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    Lookup<int> early = loading(cache.lookup("k"));
    tell(cluster, "cube", "k");
    Lookup<int> late = cache.lookup("k");
    REQUIRE(late.step() == Step::load);
    late.complete(2);
    early.complete(1);
    CHECK(*early.value() == 1);
    CHECK(*cache.peek("k") == 2);
}

TEST_CASE("a load that is older than ttl is not joined, and a newer one answers its waiters") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.ttl = 200ms});
    const Lookup<int> stuck = cache.lookup("k");
    Lookup<int> waiter = cache.lookup("k");
    std::optional<Lookup<int>> newer;
    REQUIRE(eventually(
        [&] { return newer.emplace(cache.lookup("k")).step() == Step::load || waiter.step() == Step::load; }));
    (newer->step() == Step::load ? *newer : waiter).complete(2);
    REQUIRE(waiter.step() == Step::done);
    CHECK(*waiter.value() == 2);
}

TEST_CASE("a blocking get waits neither for a lookup's load nor for its place") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_loads = 1});
    const Lookup<int> holder = cache.lookup("k");
    Lookup<int> queued = cache.lookup("queued");
    CHECK(queued.step() == Step::wait);
    for (const char* key : {"k", "queued", "other"}) CHECK(table.get(cache, key) == 1);
    CHECK(table.loads() == 3);
}

TEST_CASE("lookups get places in order, and those of one key share a load that begins when it gets its place") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_loads = 1});
    Lookup<int> holder = loading(cache.lookup("a"));
    std::optional<Lookup<int>> gone = cache.lookup("gone");
    Lookup<int> second = cache.lookup("b");
    Lookup<int> third = cache.lookup("c");
    tell(cluster, "cube", "b");
    Lookup<int> sharer = cache.lookup("b");
    gone.reset();
    holder.complete(1);
    CHECK(third.step() == Step::wait);
    REQUIRE(second.step() == Step::load);
    second.complete(2);
    CHECK(sharer.step() == Step::done);
    CHECK(third.step() == Step::load);
    CHECK(*cache.peek("b") == 2);
}

TEST_CASE("a long chain of callbacks that each end a load does not grow the stack") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_loads = 1});
    std::vector<Lookup<int>> lookups;
    const int count = bulk(50'000);
    lookups.reserve(count);
    for (int key = 0; key < count; ++key) lookups.push_back(cache.lookup(std::to_string(key)));
    for (int key = 1; key < count; ++key) {
        lookups[key].on_ready([&, key] {
            if (lookups[key].step() == Step::load) lookups[key].complete(key);
        });
    }
    REQUIRE(lookups[0].step() == Step::load);
    lookups[0].complete(0);
    CHECK(std::cmp_equal(cache.stats().entries, count));
}

TEST_CASE("lookups outlive their cache and their node") {
    Cluster cluster;
    std::optional<Broadcaster> node(std::in_place, cluster.options({.name = "reader"}));
    std::optional<Cache<int>> cache(std::in_place, *node, "cube");
    Lookup<int> first = loading(cache->lookup("k"));
    Lookup<int> second = cache->lookup("k");
    cache.reset();
    CHECK_FALSE(node->fresh("cube"));
    node.reset();
    first.load().depends_on("cube", "other");
    first.complete(1);
    // Nothing vouches for the first load any more.
    REQUIRE(second.step() == Step::load);
    second.complete(2);
    CHECK(*second.value() == 2);
}

TEST_CASE("a cache that is made without waiting loads until it is fresh") {
    Table table;
    Cluster cluster;
    cluster.stop_broker();
    Broadcaster node(cluster.options({.name = "reader"}));
    Cache<int> cache(node, "cube", {}, no_wait);
    CHECK(table.get(cache, "k") == 1);
    CHECK(cache.stats().bypasses == 1);
    cluster.start_broker();
    table.fill(cache, "k");
    CHECK(cache.fresh());
}

}  // namespace
}  // namespace wipecast::test
