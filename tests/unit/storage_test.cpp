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
            REQUIRE(storage_.touch(held.handle, long_ago) == (value != nullptr));
            found += value ? 1 : 0;
        }
        for (const Handle handle : gone_) REQUIRE_FALSE(storage_.touch(handle, long_ago));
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

}  // namespace
}  // namespace wipecast::detail
