#include <wipecast/asio.hpp>

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <doctest/doctest.h>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#if WIPECAST_ASIO_CANCELLATION
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#elif defined(WIPECAST_EXPECT_CANCELLATION)
#error "this Boost has no cancellation to test"
#endif

#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

namespace asio = boost::asio;
using asio::awaitable;
using asio::use_awaitable;
using Text = std::shared_ptr<const std::string>;

/// Two fresh caches, of which `pages` may read `prices`.
struct Shop {
    Shop() { REQUIRE(node.wait_fresh(patience)); }

    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "shop"});
    Cache<std::string> prices{node, "price"};
    Cache<std::string> pages{node, "page", {.depends_on = {"price"}}};
};

/// What an operation completed with.
struct Answer {
    [[nodiscard]] auto handler(asio::io_context& loop) {
        return asio::bind_executor(loop, [this](std::exception_ptr failure, const Text& value) {
            ++calls;
            error = std::move(failure);
            if (value) text = *value;
        });
    }

    int calls = 0;
    std::exception_ptr error;
    std::string text;
};

/// A query that answers when the test says so.
class HeldQuery {
public:
    explicit HeldQuery(asio::io_context& loop) : timer_(loop, no_hurry) {}

    [[nodiscard]] auto loader() {
        return [this](std::string_view) -> awaitable<std::string> {
            ++calls;
            boost::system::error_code error;
            co_await timer_.async_wait(asio::redirect_error(use_awaitable, error));
            if (!reply_) throw boost::system::system_error(error);
            co_return reply_();
        };
    }

    void answer(std::function<std::string()> reply) {
        reply_ = std::move(reply);
        timer_.cancel();
    }

    int calls = 0;

private:
    asio::steady_timer timer_;
    std::function<std::string()> reply_;
};

awaitable<std::string> load_echo(const std::string& key) { co_return "loaded " + key; }

/// Runs until there is no work left.
void run(asio::io_context& loop) {
    loop.restart();
    loop.run_for(patience);
    REQUIRE(loop.stopped());
}

/// Runs `body` as a coroutine to its end, and throws what it throws.
void run(asio::io_context& loop, const std::function<awaitable<void>()>& body) {
    bool ended = false;
    asio::co_spawn(loop, body(), [&](const std::exception_ptr& error) {
        ended = true;
        if (error) std::rethrow_exception(error);
    });
    run(loop);
    REQUIRE(ended);
}

TEST_CASE_FIXTURE(Shop, "async_get loads a miss once, and loads again after an invalidation") {
    asio::io_context loop;
    int version = 0;
    const auto load = [&](std::string_view key, Load&) -> awaitable<std::string> {
        co_await asio::post(loop, use_awaitable);
        co_return std::string(key) + std::to_string(++version);
    };
    std::string seen;
    run(loop, [&]() -> awaitable<void> {
        for (int read = 0; read < 3; ++read) {
            if (read == 2) prices.invalidate("tea");
            const Text price = co_await async_get(prices, "tea", load, use_awaitable);
            seen += *price + ' ';
        }
    });
    CHECK(seen == "tea1 tea1 tea2 ");
}

TEST_CASE_FIXTURE(Shop, "a handler runs on its executor and never inside the call, for a miss, a hit and a bad key") {
    asio::io_context loop;
    const auto strand = asio::make_strand(loop);
    // It can only be moved, and gives a pointer.
    const auto make_loader = [&] {
        return [&, own = std::make_unique<std::string>("3")](std::string_view) -> awaitable<Text> {
            CHECK(strand.running_in_this_thread());
            co_return std::make_shared<const std::string>(*own);
        };
    };
    for (const std::string key : {"tea", "tea", "\xff"}) {
        bool called = false;
        const auto check = [&](const std::exception_ptr& error, const Text& price) {
            called = true;
            CHECK(strand.running_in_this_thread());
            if (key == "tea") {
                CHECK(*price == "3");
            } else {
                CHECK_THROWS_AS(std::rethrow_exception(error), InvalidInput);
            }
        };
        asio::post(strand, [&] {
            async_get(prices, key, make_loader(), asio::bind_executor(strand, check));
            CHECK_FALSE(called);
        });
        run(loop);
        CHECK(called);
    }
    CHECK(prices.stats().hits == 1);
}

TEST_CASE_FIXTURE(Shop, "callers of one key share a load while the loop goes on") {
    asio::io_context loop;
    HeldQuery query(loop);
    Answer first;
    Answer second;
    Answer other;
    async_get(prices, "tea", query.loader(), first.handler(loop));
    async_get(prices, "tea", query.loader(), second.handler(loop));
    async_get(prices, "milk", load_echo, other.handler(loop));
    loop.poll();
    CHECK(other.text == "loaded milk");
    CHECK(first.calls + second.calls == 0);

    SUBCASE("and its value") {
        query.answer([] { return "3"; });
        run(loop);
        CHECK(first.text == "3");
        CHECK(second.text == "3");
        CHECK(prices.peek("tea") != nullptr);
    }
    SUBCASE("and its exception, which is unchanged and not cached") {
        query.answer([]() -> std::string { throw std::out_of_range("no table"); });
        run(loop);
        for (const Answer* answer : {&first, &second}) {
            REQUIRE(answer->error);
            CHECK_THROWS_WITH_AS(std::rethrow_exception(answer->error), "no table", std::out_of_range);
        }
        CHECK(prices.peek("tea") == nullptr);
    }
    CHECK(query.calls == 1);
    CHECK(first.calls + second.calls == 2);
}

TEST_CASE_FIXTURE(Shop, "a load that an invalidation overtakes is neither stored nor given to a later caller") {
    asio::io_context loop;
    HeldQuery query(loop);
    Answer early;
    Answer late;
    async_get(prices, "tea", query.loader(), early.handler(loop));
    loop.poll();
    prices.invalidate("tea");
    async_get(prices, "tea", load_echo, late.handler(loop));
    loop.poll();
    query.answer([] { return "old"; });
    run(loop);
    CHECK(early.text == "old");
    CHECK(late.text == "loaded tea");
    const Text kept = prices.peek("tea");
    CHECK((!kept || *kept != "old"));
}

TEST_CASE_FIXTURE(Shop, "a wait for another thread's load keeps the loop running") {
    Lookup<std::string> held = prices.lookup("tea");
    REQUIRE(held.step() == Step::load);
    asio::io_context loop;
    Answer answer;
    async_get(prices, "tea", load_echo, answer.handler(loop));
    loop.poll();
    CHECK_FALSE(loop.stopped());
    const std::jthread other([&] { held.complete("3"); });
    run(loop);
    CHECK(answer.text == "3");
}

TEST_CASE_FIXTURE(Shop, "when a loop is destroyed, its handlers go too and a waiter elsewhere takes over its load") {
    const auto witness = std::make_shared<int>();
    const auto never = [witness](std::string_view) -> awaitable<std::string> {
        asio::steady_timer timer(co_await asio::this_coro::executor, no_hurry);
        co_await timer.async_wait(use_awaitable);
        co_return "never";
    };
    std::optional<asio::io_context> doomed(std::in_place);
    // The first loads, and the second waits for it.
    for (int caller = 0; caller < 2; ++caller) {
        async_get(prices, "tea", never,
                  asio::bind_executor(*doomed, [witness](const std::exception_ptr&, const Text&) { FAIL("called"); }));
    }
    SUBCASE("before it ran") {}
    SUBCASE("after it was stopped") {
        doomed->poll();
        doomed->stop();
    }
    asio::io_context loop;
    Answer answer;
    async_get(prices, "tea", load_echo, answer.handler(loop));
    loop.poll();
    CHECK(answer.calls == 0);

    doomed.reset();
    CHECK(witness.use_count() == 2);
    run(loop);
    CHECK(answer.text == "loaded tea");
}

TEST_CASE_FIXTURE(Shop, "a load may end on another thread while its waiter's loop is being destroyed") {
    const auto witness = std::make_shared<int>();
    for (int round = 0; round < 200; ++round) {
        const std::string key = std::to_string(round);
        Lookup<std::string> held = prices.lookup(key);
        REQUIRE(held.step() == Step::load);
        std::jthread other;
        asio::io_context loop;
        async_get(prices, key, load_echo,
                  asio::bind_executor(asio::make_strand(loop), [witness](const std::exception_ptr&, const Text&) {}));
        loop.poll();
        other = std::jthread([&] { held.complete("3"); });
    }
    CHECK(witness.use_count() == 1);
}

TEST_CASE_FIXTURE(Shop, "reads on a loop of several threads are all answered, under max_loads and invalidations") {
    Cache<std::string> few(node, "price", {.max_loads = 2});
    REQUIRE(node.wait_fresh(patience));
    asio::io_context loop;
    const auto load = [&](const std::string& key) -> awaitable<std::string> {
        co_await asio::post(loop, use_awaitable);
        co_return key;
    };
    std::atomic<int> right = 0;
    const auto reader = [&]() -> awaitable<void> {
        for (int read = 0; read < 100; ++read) {
            const std::string key = std::to_string(read % 5);
            const Text value = co_await async_get(few, key, load, use_awaitable);
            if (*value == key) ++right;
            few.invalidate(key);
        }
    };
    for (int each = 0; each < 8; ++each) asio::co_spawn(loop, reader(), asio::detached);
    const std::jthread second([&] { loop.run_for(patience); });
    loop.run_for(patience);
    CHECK(right == 800);
}

TEST_CASE_FIXTURE(Shop, "async_get_many makes one query for what is missing, and answers in the order of the keys") {
    prices.get("milk", [](std::string_view) { return "cached milk"; });
    asio::io_context loop;
    Answer shared;
    async_get(prices, "salt", load_echo, shared.handler(loop));
    std::vector<std::vector<std::string>> queries;
    const auto load = [&](Batch<std::string>& batch) -> awaitable<void> {
        queries.push_back(batch.keys());
        co_await asio::post(loop, use_awaitable);
        batch.put("tea", "batched tea");
    };
    std::string seen;
    const auto take = [&](const std::exception_ptr& error, const std::vector<Text>& values) {
        CHECK_FALSE(error);
        for (const Text& value : values) seen += (value ? *value : "null") + ", ";
    };
    async_get_many(prices, {"tea", "milk", "gone", "salt", "tea"}, load, asio::bind_executor(loop, take));
    run(loop);
    CHECK(seen == "batched tea, cached milk, null, loaded salt, batched tea, ");
    CHECK(queries == std::vector<std::vector<std::string>>{{"tea", "gone"}});
}

TEST_CASE_FIXTURE(Shop, "a batch loader's exception arrives unchanged, and what it put is not cached") {
    asio::io_context loop;
    const auto load = [](Batch<std::string>& batch) -> awaitable<void> {
        batch.put("tea", "3");
        throw std::out_of_range("no table");
        co_return;
    };
    const std::vector<std::string> keys{"tea", "milk"};
    const auto read = [&]() -> awaitable<void> { co_await async_get_many(prices, keys, load, use_awaitable); };
    CHECK_THROWS_WITH_AS(run(loop, read), "no table", std::out_of_range);
    CHECK(prices.peek("tea") == nullptr);
}

TEST_CASE_FIXTURE(Shop, "a read inside a loader is nested in that load, and in no other") {
    asio::io_context loop;
    const std::vector<std::string> both{"tea", "milk"};
    const auto load_prices = [](Batch<std::string>& batch) -> awaitable<void> {
        for (const std::string& key : batch.keys()) batch.put(key, "3");
        co_return;
    };
    std::function<awaitable<void>(const std::string&, Load&)> read_price;
    SUBCASE("by itself") {
        read_price = [&](const std::string& key, Load&) -> awaitable<void> {
            co_await async_get(prices, key, load_echo, use_awaitable);
        };
    }
    SUBCASE("also if it blocks, before or after a suspension") {
        read_price = [&](const std::string& key, Load&) -> awaitable<void> {
            if (key == "tea") co_await asio::post(loop, use_awaitable);
            prices.get(key, [](std::string_view) { return "3"; });
        };
    }
    SUBCASE("by itself, as a batch") {
        read_price = [&](const std::string& key, Load&) -> awaitable<void> {
            const std::vector<std::string> keys(1, key);
            co_await async_get_many(prices, keys, load_prices, use_awaitable);
        };
    }
    const auto on_another_executor = [&](const std::string& key, Load& parent) -> awaitable<void> {
        const std::vector<std::string> keys(1, key);
        if (key == "tea") co_await async_get(prices, key, parent, load_echo, use_awaitable);
        if (key != "tea") co_await async_get_many(prices, keys, parent, load_prices, use_awaitable);
    };
    SUBCASE("or by name") {
        read_price = [&](const std::string& key, Load& parent) {
            return asio::co_spawn(loop, on_another_executor(key, parent), use_awaitable);
        };
    }
    const auto load_page = [&](const std::string& key, Load& load) -> awaitable<std::string> {
        co_await asio::post(loop, use_awaitable);
        co_await read_price(key, load);
        co_return "page";
    };

    Answer answer;
    for (const std::string& key : both) async_get(pages, key, load_page, answer.handler(loop));
    run(loop);
    prices.invalidate("tea");
    CHECK(pages.peek("tea") == nullptr);
    CHECK(pages.peek("milk") != nullptr);
    prices.invalidate("milk");
    CHECK(pages.peek("milk") == nullptr);
}

TEST_CASE_FIXTURE(Shop, "a read inside a batch loader counts for every key") {
    asio::io_context loop;
    const std::vector<std::string> keys{"home", "menu"};
    const auto load = [&](Batch<std::string>& batch) -> awaitable<void> {
        const Text price = co_await async_get(prices, "tea", load_echo, use_awaitable);
        for (const std::string& key : batch.keys()) batch.put(key, price);
    };
    run(loop, [&]() -> awaitable<void> { co_await async_get_many(pages, keys, load, use_awaitable); });
    CHECK(pages.stats().entries == 2);
    prices.invalidate("tea");
    CHECK(pages.stats().entries == 0);
}

TEST_CASE_FIXTURE(Shop, "a loader that awaits its own key gets an error, and does not hang") {
    asio::io_context loop;
    const auto load = [&](std::string_view key) { return async_get(prices, key, load_echo, use_awaitable); };
    const auto read = [&]() -> awaitable<void> { co_await async_get(prices, "tea", load, use_awaitable); };
    CHECK_THROWS_AS(run(loop, read), UsageError);
}

TEST_CASE_FIXTURE(Shop, "reads that a loader spawned may outlive its load") {
    asio::io_context loop;
    Lookup<std::string> held = prices.lookup("tea");
    REQUIRE(held.step() == Step::load);
    std::string seen;
    const auto prefetch = [&]() -> awaitable<void> {
        const Text tea = co_await async_get(prices, "tea", load_echo, use_awaitable);
        const Text milk = co_await async_get(prices, "milk", load_echo, use_awaitable);
        seen = *tea + ", " + *milk;
    };
    const auto load_page = [&](std::string_view) -> awaitable<std::string> {
        asio::co_spawn(co_await asio::this_coro::executor, prefetch(), asio::detached);
        co_await asio::post(loop, use_awaitable);
        co_return "page";
    };
    Answer answer;
    async_get(pages, "home", load_page, answer.handler(loop));
    loop.poll();
    CHECK(answer.text == "page");
    held.complete("3");
    run(loop);
    CHECK(seen == "3, loaded milk");
}

TEST_CASE("async_wait gives the final receipt, and keeps the loop running until then") {
    Cluster cluster({.lease = short_lease});
    const Ticket ticket = cluster.writer().announce("price", Action::update, "tea");
    asio::io_context loop;
    std::vector<Receipt> receipts;
    run(loop, [&]() -> awaitable<void> {
        // The second wait finds it final already.
        for (int wait = 0; wait < 2; ++wait) receipts.push_back(co_await async_wait(ticket, use_awaitable));
    });
    CHECK(receipts.at(0).settled());
    CHECK(receipts.at(1).settled());
}

TEST_CASE_FIXTURE(Shop, "a receipt may become final after the loop that waited for it has gone") {
    cluster.stop_broker();
    const Ticket ticket = prices.invalidate("tea");
    const auto witness = std::make_shared<int>();
    {
        asio::io_context loop;
        async_wait(ticket,
                   asio::bind_executor(loop, [witness](const std::exception_ptr&, const Receipt&) { FAIL("called"); }));
        loop.poll();
        CHECK_FALSE(loop.stopped());
    }
    CHECK(witness.use_count() == 1);
    node.close(0ms);
    CHECK(ticket.receipt().state == Receipt::State::closed);
}

#if WIPECAST_ASIO_CANCELLATION
bool is_aborted(const std::exception_ptr& error) {
    try {
        if (error) std::rethrow_exception(error);
    } catch (const boost::system::system_error& thrown) {
        return thrown.code() == asio::error::operation_aborted;
    }
    return false;
}

TEST_CASE_FIXTURE(Shop, "cancelling one caller of a shared load leaves the other its value") {
    asio::io_context loop;
    HeldQuery query(loop);
    asio::cancellation_signal of_loader;
    asio::cancellation_signal of_waiter;
    Answer loader;
    Answer waiter;
    async_get(prices, "tea", query.loader(), asio::bind_cancellation_slot(of_loader.slot(), loader.handler(loop)));
    async_get(prices, "tea", load_echo, asio::bind_cancellation_slot(of_waiter.slot(), waiter.handler(loop)));
    loop.poll();

    SUBCASE("the waiter") {
        of_waiter.emit(asio::cancellation_type::terminal);
        loop.poll();
        CHECK(is_aborted(waiter.error));
        query.answer([] { return "3"; });
        run(loop);
        CHECK(loader.text == "3");
    }
    SUBCASE("the loader, whose load the waiter takes over") {
        of_loader.emit(asio::cancellation_type::terminal);
        run(loop);
        CHECK(is_aborted(loader.error));
        CHECK(waiter.text == "loaded tea");
    }
    CHECK(loader.calls + waiter.calls == 2);
}

TEST_CASE_FIXTURE(Shop, "a timer can cut short a read and a wait for a receipt") {
    using namespace asio::experimental::awaitable_operators;
    cluster.stop_broker();
    const Ticket ticket = prices.invalidate("milk");
    asio::io_context loop;
    HeldQuery query(loop);
    run(loop, [&]() -> awaitable<void> {
        asio::steady_timer timer(loop, 1ms);
        const auto read =
            co_await (async_get(prices, "tea", query.loader(), use_awaitable) || timer.async_wait(use_awaitable));
        CHECK(read.index() == 1);
        const auto wait = co_await (async_wait(ticket, use_awaitable) || timer.async_wait(use_awaitable));
        CHECK(wait.index() == 1);
    });
    CHECK(prices.lookup("tea").step() == Step::load);
}
#endif

}  // namespace
}  // namespace wipecast::test
