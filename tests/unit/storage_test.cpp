#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>

#include <doctest/doctest.h>

#include "lib/containers/quick_hash.hpp"
#include "node/cache/storage.hpp"

namespace wipecast::detail {
namespace {

/// A Storage beside a plain model of what it may hold.
class ModelledStorage {
public:
    explicit ModelledStorage(Weight limits) : limits_(limits), storage_(limits) {}

    void store(const std::string& key, const std::vector<PairHash>& named, std::uint64_t bytes) {
        const CachedValue value = std::make_shared<int>();
        std::vector<CachedValue> dropped;
        const Handle handle =
            storage_.store({key, quick_hash(key), value, named, never, bytes}, [] { return true; }, long_ago, dropped);
        REQUIRE(handles_.emplace(handle.slot, handle.generation).second);
        forget_if([&](const auto& held) { return held.first == key; });
        model_[key] = {value, named, handle};
        REQUIRE(find(key) == value);
    }
    void drop_key(const std::string& key) {
        storage_.drop_key(quick_hash(key), nullptr);
        forget_if([&](const auto& held) { return held.first == key; });
    }
    void drop_dependents(PairHash pair) {
        storage_.drop_dependents({&pair, 1});
        forget_if([&](const auto& held) { return std::ranges::count(held.second.named, pair) > 0; });
    }
    void drop_all() {
        storage_.drop_all();
        forget_if([](const auto&) { return true; });
    }
    void collect() {
        Garbage garbage;
        storage_.collect(garbage);
    }

    void check() {
        std::uint64_t found = 0;
        for (const auto& [key, held] : model_) {
            const CachedValue value = find(key);
            REQUIRE((value == held.value || (value == nullptr && limits_.entries + limits_.bytes > 0)));
            REQUIRE(storage_.touch(held.handle, long_ago, true) == (value != nullptr));
            found += value ? 1 : 0;
        }
        for (const Handle handle : gone_) REQUIRE_FALSE(storage_.touch(handle, long_ago, true));
        const Weight held = storage_.totals().held;
        REQUIRE(held.entries == found);
        REQUIRE((limits_.entries == 0 || held.entries <= limits_.entries));
        REQUIRE((limits_.bytes == 0 || held.bytes <= limits_.bytes));
    }

private:
    struct Held {
        CachedValue value;
        std::vector<PairHash> named;
        Handle handle;
    };

    CachedValue find(const std::string& key) {
        return storage_.find(key, quick_hash(key), [] { return long_ago; }, never, false);
    }
    template <typename Matches>
    void forget_if(const Matches& matches) {
        std::erase_if(model_, [&](const auto& held) {
            if (matches(held)) gone_.push_back(held.second.handle);
            return matches(held);
        });
    }

    Weight limits_;
    Storage storage_;
    std::map<std::string, Held> model_;
    std::set<std::pair<std::uint64_t, std::uint64_t>> handles_;
    std::vector<Handle> gone_;
};

TEST_CASE("storage holds what a plain map would, within its limits, and no handle is valid twice") {
    for (const Weight limits : {Weight{}, Weight{.entries = 50}, Weight{.bytes = 600'000}}) {
        std::minstd_rand random(7);
        ModelledStorage storage(limits);
        for (int round = 0; round < 2000; ++round) {
            const std::size_t number = random() % 200;
            const std::string key = std::string(number % 40, 'k') + std::to_string(number);
            const std::size_t dice = random() % 200;
            if (dice == 0) storage.drop_all();
            if (dice < 10) storage.drop_dependents(random() % 40);
            if (dice < 20) storage.collect();
            if (dice < 40) storage.drop_key(key);
            std::vector<PairHash> named;
            for (PairHash pair = random() % 60; pair < 40; pair += 1 + random() % 30) named.push_back(pair);
            if (dice >= 40) storage.store(key, named, random() % (dice == 40 ? 500'000 : 20'000));
            if (round % 100 == 0) storage.check();
        }
    }
}

TEST_CASE("while a sparse table is compacted, its entries are found, replaced and dropped as ever") {
    enum : PairHash { most, many, few };
    Storage storage({.bytes = 500'000});  // It has one shard.
    const auto store = [&](int number, PairHash tag) {
        const std::string key = std::to_string(number);
        const CachedValue value = std::make_shared<int>(number);
        std::vector<CachedValue> dropped;
        return storage.store({key, quick_hash(key), value, {&tag, 1}, never}, [] { return true; }, long_ago, dropped);
    };
    const auto handle_of = [&](int number) {
        const std::string key = std::to_string(number);
        Provenance provenance;
        const CachedValue value = storage.find(key, quick_hash(key), long_ago, false, provenance);
        REQUIRE((!value || *static_cast<const int*>(value.get()) == number));
        return provenance.handle;
    };
    const auto drop = [&](PairHash tag) { storage.drop_dependents({&tag, 1}); };
    const auto collect = [&] {
        Garbage garbage;
        return storage.collect(garbage);
    };
    std::vector<Handle> first;
    first.reserve(2500);
    for (int number = 0; number < 2500; ++number) {
        first.push_back(store(number, number < 1900 ? most : number % 2 + many));
    }
    drop(most);
    while (storage.touch(first[1900], long_ago, true)) REQUIRE(collect());
    REQUIRE(handle_of(1900).generation == first[1900].generation);
    REQUIRE(storage.touch(first[2499], long_ago, true));
    CHECK(storage.totals().evictions == 1900);

    std::uint64_t left = 600;
    SUBCASE("nothing else") {}
    SUBCASE("a store") { CHECK(store(2499, few).generation != first[2499].generation); }
    SUBCASE("keys") {
        for (const char* key : {"1900", "2499"}) storage.drop_key(quick_hash(key), nullptr);
        left = 598;
    }
    SUBCASE("a tag") {
        drop(few);
        left = 300;
    }
    SUBCASE("everything") {
        storage.drop_all();
        left = 0;
    }
    do {
        std::uint64_t found = 0;
        for (int number = 0; number < 2500; ++number) found += storage.touch(handle_of(number), long_ago, true) ? 1 : 0;
        REQUIRE(found == left);
        REQUIRE(storage.totals().held.entries == left);
    } while (collect());
    CHECK(std::ranges::none_of(first, [&](Handle handle) { return storage.touch(handle, long_ago, true); }));
}

}  // namespace
}  // namespace wipecast::detail
