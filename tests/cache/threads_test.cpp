#include <array>
#include <atomic>
#include <list>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

/// One node with two layered caches, and all that its threads may do at once.
class BusyNode {
public:
    static constexpr std::size_t keys = 8;

    BusyNode(Cluster& cluster, Table& table)
        : table_(&table),
          writer_(&cluster.writer()),
          node_(std::in_place, cluster.options({.name = "busy"})),
          users_(*node_, "user", {.max_entries = keys / 2, .max_loads = 2}),
          pages_(*node_, "page", {.depends_on = {"user"}, .ttl = 20ms, .max_loads = 2}) {}

    void read(std::size_t key) {
        const int expected = promised_.at(key);
        const auto page = pages_.get(name_of(key), [&](std::string_view user, Load& load) {
            load.depends_on("user", user);
            return table_->get(users_, user);
        });
        const auto user = users_.peek(name_of(key));
        if (*page < expected || (user && *user < expected)) ++old_values_;
    }

    void write_here(std::size_t key) {
        const int version = table_->change(name_of(key));
        users_.invalidate(name_of(key));
        promised_.at(key) = version;
    }

    void write_elsewhere(std::size_t key) {
        const int version = table_->change(name_of(key));
        const Ticket ticket = writer_->announce("user", Action::update, name_of(key));
        if (ticket.wait(patience).settled()) promised_.at(key) = version;
    }

    void listen(std::size_t key) {
        const auto use_caches = [&](const auto&) {
            read(key);
            Cache<int> made_in_listener(*node_, "user");
        };
        const Subscription subscription = node_->on("user", use_caches, use_caches);
        key == 0 ? node_->notify_clear_all() : node_->notify("user", Action::update, name_of(key));
    }

    void make_cache(std::size_t key) {
        Cache<int> cache(*node_, "entity-" + name_of(key), {.depends_on = {"user"}});
        const int expected = promised_.at(key);
        if (table_->get(cache, name_of(key)) < expected) ++old_values_;
        static_cast<void>(users_.stats());
    }

    void close() { node_->close(); }
    void destroy() { node_.reset(); }

    [[nodiscard]] int old_values() const { return old_values_; }
    [[nodiscard]] CacheStats page_stats() const { return pages_.stats(); }

private:
    static std::string name_of(std::size_t key) { return std::to_string(key); }

    Table* table_;
    Broadcaster* writer_;
    std::optional<Broadcaster> node_;
    Cache<int> users_;
    Cache<int> pages_;
    std::array<std::atomic<int>, keys> promised_{};  ///< No read that begins now may return less.
    std::atomic<int> old_values_ = 0;
};

/// Does one thing to random keys, over and over.
class Worker {
public:
    Worker(BusyNode& node, void (BusyNode::*step)(std::size_t), unsigned seed)
        : thread_([this, &node, step, seed](const std::stop_token& stop) {
              for (std::minstd_rand random(seed); !stop.stop_requested(); ++steps_) {
                  (node.*step)(random() % BusyNode::keys);
                  if (steps_ % 4 == 0) std::this_thread::sleep_for(100us);
              }
          }) {}

    [[nodiscard]] int steps() const { return steps_; }

private:
    std::atomic<int> steps_ = 0;
    std::jthread thread_;
};

void await_steps(const std::list<Worker>& workers, int steps) {
    std::vector<int> goals;
    for (const Worker& worker : workers) goals.push_back(worker.steps() + steps);
    auto goal = goals.begin();
    for (const Worker& worker : workers) {
        REQUIRE(eventually([&] { return worker.steps() >= *goal; }));
        ++goal;
    }
}

TEST_CASE("threads read, announce, register, make caches and close at once, and none reads an old value") {
    Table table;
    Cluster cluster(brisk);
    unsigned seed = 0;
    for (int round = 0; round < 3; ++round) {
        BusyNode node(cluster, table);
        std::list<Worker> cache_users;
        std::list<Worker> node_users;
        for (int reader = 0; reader < 6; ++reader) cache_users.emplace_back(node, &BusyNode::read, ++seed);
        for (int twice = 0; twice < 2; ++twice) {
            cache_users.emplace_back(node, &BusyNode::write_here, ++seed);
            cache_users.emplace_back(node, &BusyNode::write_elsewhere, ++seed);
            node_users.emplace_back(node, &BusyNode::listen, ++seed);
            node_users.emplace_back(node, &BusyNode::make_cache, ++seed);
        }
        await_steps(cache_users, 30);
        await_steps(node_users, 30);
        CHECK(eventually([&] { return node.page_stats().hits > 0; }));

        std::jthread second_closer([&] { node.close(); });
        node.close();
        second_closer.join();
        await_steps(node_users, 5);
        node_users.clear();
        node.destroy();
        await_steps(cache_users, 5);
        cache_users.clear();

        CHECK(node.old_values() == 0);
        CHECK(node.page_stats().bypasses > 0);
    }
}

}  // namespace
}  // namespace wipecast::test
