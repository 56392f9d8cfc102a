#include <future>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"
#include "tests/support/bulk.hpp"

namespace wipecast::test {
namespace {

/// Such as "1 - 2".
std::string text_of(const std::vector<std::shared_ptr<const int>>& values) {
    std::string text;
    for (const auto& value : values) text += (text.empty() ? "" : " ") + (value ? std::to_string(*value) : "-");
    return text;
}

/// A batch loader that notes the keys of each query.
struct Queries {
    Table* table = nullptr;
    std::string asked{};

    void operator()(Batch<int>& batch) {
        for (const std::string& key : batch.keys()) {
            asked += key;
            if (key != "absent") batch.put(key, table->read(key));
        }
        asked += ';';
    }
};

TEST_CASE("get_many makes one query for what is missing, and answers in the order of the keys") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    table.change("b");
    table.fill(cache, "a");
    Queries queries{&table};
    CHECK(text_of(cache.get_many({"b", "a", "absent", "b", "c"}, queries)) == "2 1 - 2 1");
    CHECK(text_of(cache.get_many(std::vector<std::string>{"c", "b"}, queries)) == "1 2");
    CHECK(cache.get_many({}, queries).empty());
    CHECK(text_of(cache.get_many({"absent"}, queries)) == "-");
    CHECK(queries.asked == "babsentc;absent;");
    CHECK(summary(cache.stats()) == "3 hits, 5 misses, 0 bypasses, 0 evictions, 3 entries");
}

TEST_CASE("a key that is written during a batch's query is not stored, and the others are") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.depends_on = {"tag"}});
    std::vector<std::string> keys;
    keys.reserve(bulk(5000));
    for (int key = 0; key < bulk(5000); ++key) keys.push_back(std::to_string(key));
    cache.get_many(keys, [&](Batch<int>& batch) {
        for (const std::string& key : batch.keys()) batch.put(key, table.read(key));
        table.change("7");
        tell(cluster, "cube", "7");
        tell(cluster, "tag", "blue");
        batch.load("8").depends_on("tag", "blue");
        batch.load("9").dont_store();
    });
    CHECK(cache.stats().entries == keys.size() - 3);
    for (const char* key : {"7", "8", "9"}) CHECK(cache.peek(key) == nullptr);
    CHECK(table.get(cache, "7") == 2);
}

TEST_CASE("a batch that fails stores nothing, and a bad key is refused before any query") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    const auto failing = [](Batch<int>& batch) {
        batch.put("a", 1);
        throw std::range_error("down");
    };
    CHECK_THROWS_AS(cache.get_many({"a", "b"}, failing), std::range_error);
    CHECK_THROWS_AS(cache.get_many({"a", "\xff"}, failing), InvalidInput);
    CHECK_THROWS_WITH_AS(cache.get_many({"A"}, failing), doctest::Contains("not among the keys"), UsageError);
    CHECK(cache.stats().entries == 0);
    CHECK(table.get(cache, "a") == 1);
}

TEST_CASE("get_many runs its own loads before it waits, and takes one place") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_loads = 2});
    HeldLoad held(cache, table, "a");
    Queries queries{&table};
    auto many = std::async(std::launch::async, [&] { return text_of(cache.get_many({"a", "b", "c"}, queries)); });
    REQUIRE(eventually([&] { return cache.stats().entries == 2; }));
    held.release();
    CHECK(many.get() == "1 1 1");
    CHECK(queries.asked == "bc;");
}

TEST_CASE("a batch loads what it waited for if that load is abandoned, and shares only values with single reads") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    std::optional<Lookup<int>> other = cache.lookup("a");
    BatchLookup<int> many = cache.lookup_many({"a", "b", "absent"});
    BatchLookup<int> sharer = cache.lookup_many({"b", "absent"});
    Lookup<int> single = cache.lookup("absent");
    REQUIRE(many.step() == Step::load);
    CHECK(many.batch().keys() == std::vector<std::string>{"b", "absent"});
    many.batch().put("b", 2);
    many.complete();
    REQUIRE(sharer.step() == Step::done);
    CHECK(text_of(sharer.values()) == "2 -");
    CHECK(single.step() == Step::load);

    REQUIRE(many.step() == Step::wait);
    bool ready = false;
    many.on_ready([&] { ready = true; });
    other.reset();
    CHECK(ready);
    REQUIRE(many.step() == Step::load);
    CHECK(many.batch().keys() == std::vector<std::string>{"a"});
    many.batch().put("a", 1);
    many.complete();
    CHECK(text_of(many.values()) == "1 2 -");
}

}  // namespace
}  // namespace wipecast::test
