#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "tests/c/host.hpp"

namespace wipecast::test {
namespace {

using Numbers = std::multiset<wipecast_value>;

TEST_CASE("an entry stops hitting before the receipt settles, with nobody serving the queue, and is then freed") {
    const BrokerProcess broker({.lease = "2s"});
    Host reader(broker.endpoint());
    Host writer(broker.endpoint());
    const auto cache = reader.cache("price");
    const wipecast_entry tea = store(cache.get(), "tea", 7);
    CHECK(hits(cache.get(), tea));
    CHECK(wipecast_cache_holds(cache.get(), tea.slot, tea.generation) == 1);
    CHECK(reader.freed().empty());

    writer.announce("price", "tea");
    CHECK(writer.next(WIPECAST_NOTICE_RECEIPT)->receipt->applied == 1);
    CHECK_FALSE(hits(cache.get(), tea));
    reader.next(WIPECAST_NOTICE_FREED);
    CHECK(reader.freed() == Numbers{7});
    std::array<std::uint64_t, WIPECAST_STAT_COUNT + 1> stats{};
    wipecast_cache_stats(cache.get(), stats.data(), stats.size());
    CHECK(stats == decltype(stats){1, 1, 0, 1});
}

TEST_CASE("no entry hits in another cache, and any two numbers are safe to try") {
    const BrokerProcess broker({.lease = "10s"});
    const Host host(broker.endpoint());
    const auto first = host.cache("price");
    const auto second = host.cache("price");
    const wipecast_entry entry = store(first.get(), "tea", 1);
    CHECK(store(second.get(), "tea", 2).slot == entry.slot);
    CHECK_FALSE(hits(second.get(), entry));
    for (const std::uint64_t slot : {std::uint64_t{0}, entry.slot, ~std::uint64_t{0}}) {
        CHECK_FALSE(hits(first.get(), {.slot = slot, .generation = 0}));
        CHECK_FALSE(hits(first.get(), {.slot = slot, .generation = ~std::uint64_t{0}}));
    }
}

#ifndef WIPECAST_SANITIZED  // The sanitizers do not follow threads that a forked child starts.
TEST_CASE("in a forked child an inherited entry hits neither in its own cache nor in a new node's") {
    const BrokerProcess broker({.lease = "10s"});
    const Host host(broker.endpoint());
    const auto cache = host.cache("price");
    const wipecast_entry entry = store(cache.get(), "tea", 1);
    const pid_t child = fork();
    if (child == 0) {
        const Host own(broker.endpoint());
        const auto again = own.cache("price");
        const bool serves_its_own = hits(again.get(), store(again.get(), "tea", 2));
        const bool is_cut_off = !hits(cache.get(), entry) && store(cache.get(), "tea", 3).generation == 0 &&
                                wipecast_node_descriptor(host.node) == -1;
        _exit(serves_its_own && is_cut_off && !hits(again.get(), entry) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
    CHECK(hits(cache.get(), entry));
}
#endif

TEST_CASE("a shared error is one number, which is freed once, after the last lookup that has it") {
    const BrokerProcess broker({.lease = "10s"});
    Host host(broker.endpoint());
    const auto cache = host.cache("price");
    auto first = look_up(cache.get(), "tea", WIPECAST_STEP_LOAD);
    auto second = look_up(cache.get(), "tea", WIPECAST_STEP_WAIT);
    CHECK(wipecast_lookup_wait(second.get(), 0) == 0);
    CHECK(wipecast_lookup_put(second.get(), 0, 5, 0) == WIPECAST_USAGE);
    CHECK(wipecast_lookup_put(first.get(), 1, 5, 0) == WIPECAST_USAGE);
    ok(wipecast_lookup_on_ready(second.get(), 42));
    ok(wipecast_lookup_fail(first.get(), 9));
    first.reset();
    CHECK(host.next(WIPECAST_NOTICE_READY)->tag == 42);

    std::int32_t step = 0;
    wipecast_entry entry{};
    wipecast_value error = 0;
    ok(wipecast_lookup_step(second.get(), &step));
    ok(wipecast_lookup_result(second.get(), &entry, &error));
    CHECK(error == 9);
    CHECK(host.freed().empty());
    second.reset();
    CHECK(host.freed() == Numbers{9});
}

TEST_CASE("a load's number is ignored after its end, and a dependency that was refused keeps the value out") {
    const BrokerProcess broker({.lease = "10s"});
    const Host host(broker.endpoint());
    auto cache = host.cache("price");
    auto lookup = look_up(cache.get(), "tea", WIPECAST_STEP_LOAD);
    wipecast_load load = 0;
    ok(wipecast_lookup_wanted(lookup.get(), nullptr, nullptr, &load));
    CHECK(wipecast_load_depends_on(load, text("unheard"), text("key")) == WIPECAST_USAGE);
    CHECK(complete(lookup.get(), 1).generation == 0);
    lookup.reset();
    cache.reset();
    CHECK(wipecast_load_depends_on(load, text("unheard"), text("key")) == WIPECAST_OK);
    CHECK(host.freed() == Numbers{1});
}

TEST_CASE("a closed cache gives back its values, and neither stores nor shares a load") {
    const BrokerProcess broker({.lease = "10s"});
    const Host host(broker.endpoint());
    const auto cache = host.cache("price");
    const auto other = host.cache("price");
    const wipecast_entry entry = store(cache.get(), "tea", 1);
    wipecast_cache_close(cache.get());
    CHECK(host.freed() == Numbers{1});
    CHECK_FALSE(hits(cache.get(), entry));
    CHECK(wipecast_cache_fresh(cache.get()) == 0);
    const auto slow = look_up(cache.get(), "tea", WIPECAST_STEP_LOAD);
    CHECK(store(cache.get(), "tea", 2).generation == 0);
}

TEST_CASE("a cache keeps its node alive") {
    const BrokerProcess broker({.lease = "10s"});
    const auto cache = Host(broker.endpoint()).cache("price");
    CHECK(hits(cache.get(), store(cache.get(), "tea", 1)));
}

}  // namespace
}  // namespace wipecast::test
