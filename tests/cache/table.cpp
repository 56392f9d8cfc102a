#include "tests/cache/table.hpp"

#include <utility>

#include <doctest/doctest.h>

namespace wipecast::test {

int Table::change(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    return 1 + ++changes_[std::string(key)];
}

int Table::read(std::string_view key) {
    ++loads_;
    const std::scoped_lock lock(mutex_);
    return 1 + changes_[std::string(key)];
}

int Table::get(Cache<int>& cache, std::string_view key) {
    return *cache.get(key, [this](std::string_view wanted) { return read(wanted); });
}

void Table::fill(Cache<int>& cache, std::string_view key) {
    REQUIRE(eventually([&] { return get(cache, key) > 0 && cache.peek(key) != nullptr; }));
}

HeldLoad::HeldLoad(Cache<int>& cache, Table& table, const std::string& key, const Steps& steps)
    : result_(in_background([this, &cache, &table, key, steps] {
          return *cache.get(key, [&](std::string_view, Load& load) {
              const int version = table.read(key);
              if (steps.before_hold) steps.before_hold(load);
              gate_.pass();
              if (steps.after_hold) steps.after_hold(load);
              return version;
          });
      })) {
    REQUIRE(gate_.awaits_arrival());
}

int HeldLoad::release() {
    gate_.open();
    return result_.get();
}

std::future<int> in_background(std::function<int()> work) { return std::async(std::launch::async, std::move(work)); }

std::future<int> start_caller(Cache<int>& cache, std::function<int()> get) {
    const auto callers = [&] {
        const CacheStats stats = cache.stats();
        return stats.misses + stats.bypasses;
    };
    const auto before = callers();
    std::future<int> result = in_background(std::move(get));
    REQUIRE(eventually([&] { return callers() > before; }));
    return result;
}

void tell(Cluster& cluster, std::string_view entity, std::string_view key) {
    cluster.announce(entity, key);
    cluster.catch_up();
}

std::string summary(const CacheStats& stats) {
    return std::to_string(stats.hits) + " hits, " + std::to_string(stats.misses) + " misses, " +
           std::to_string(stats.bypasses) + " bypasses, " + std::to_string(stats.evictions) + " evictions, " +
           std::to_string(stats.entries) + " entries";
}

}  // namespace wipecast::test
