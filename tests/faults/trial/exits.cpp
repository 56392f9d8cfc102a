// The ways in which a process ends normally. Each announces its own name, at the worst moment that it can find.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>

#include <wipecast/broker.hpp>
#include <wipecast/keys.hpp>
#include <wipecast/wipecast.hpp>

#include "tests/faults/late_library.hpp"
#include "tests/faults/trial/trial.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): exit on any thread is what is tried here.
namespace wipecast::trial {
namespace {

struct Finally {
    explicit Finally(std::function<void()> what = {}) : action(std::move(what)) {}
    ~Finally() {
        if (action) action();
    }
    Finally(const Finally&) = delete;
    Finally& operator=(const Finally&) = delete;
    std::function<void()> action;
};

// These are older than the shared node, and are destroyed from the last to the first.
std::atomic<bool> globals_gone = false;
const Finally oldest([] { globals_gone = true; });
std::optional<Broker> global_broker;
std::shared_ptr<Broadcaster> global_node;
std::optional<Cache<int>> global_cache;
Subscription global_subscription;
Finally global;

Options shared_options() { return {.broker = place, .drain_timeout = drain_timeout}; }
std::shared_ptr<Broadcaster> shared() { return Broadcaster::instance(shared_options()); }
void use() { std::ignore = shared(); }
void announce() { shared()->announce("exit", Action::update, name); }

[[noreturn]] void announce_and_exit() {
    announce();
    std::exit(0);
}

[[noreturn]] void hang() {
    while (true) pause();
}

struct Calling : Listener {
    explicit Calling(std::function<void()> what) : action(std::move(what)) {}
    ~Calling() override { expect(!globals_gone, "no listener is destroyed after the globals"); }
    Calling(const Calling&) = delete;
    Calling& operator=(const Calling&) = delete;
    void on_entity_change(Broadcaster& /*node*/, const Event& /*event*/) override { action(); }
    void on_reset(Broadcaster& /*node*/, const Reset& /*reset*/) override {}
    std::function<void()> action;
};

/// Runs `action` in a listener of the shared node, while nothing else holds that node.
void in_listener(std::function<void()> action) {
    Broadcaster& node = *shared();
    node.register_listener(std::make_shared<Calling>(std::move(action)), {"local"});
    std::thread([&node] { node.notify("local", Action::update, "k"); }).detach();
}

/// Runs `action` in a callback of the shared node. An outbox that overflows causes one, with or without a broker.
void in_callback(const std::function<void()>& action) {
    Options options = shared_options();
    options.outbox_events = 1;
    const auto called = std::make_shared<std::atomic<bool>>(false);
    const auto done = std::make_shared<std::promise<void>>();
    options.on_diagnostic = [=, flooded = done->get_future().share()](const Diagnostic&) {
        if (called->exchange(true)) return;
        flooded.wait();
        action();
    };
    for (const auto node = Broadcaster::instance(options); !*called;) node->announce("flood", Action::update, "k");
    std::ignore = shared()->announce_reset("flood").wait_accepted(drain_timeout);
    done->set_value();
}

Trials from_any_thread() {
    return {
        {"return from main", announce},
        {"exit while main holds the node",
         [] {
             Options options = shared_options();
             options.on_freshness = [](const Freshness& now) {
                 expect(now.fresh || !globals_gone, "no callback tells of the exit");
             };
             options.on_diagnostic = [](const Diagnostic& said) {
                 expect(said.code != Code::closed, "no callback tells of the exit");
             };
             const auto node = Broadcaster::instance(options);
             node->register_listener(std::make_shared<Calling>([] {}), {"local"});
             std::ignore = node->wait_fresh(drain_timeout);
             node->announce_reset("flood").on_done(
                 [](const Receipt& receipt) { expect(receipt.settled(), "no ticket's callback tells of the exit"); });
             announce_and_exit();
         }},
        {"exit on another thread", [] { std::thread(announce_and_exit).join(); }},
        {"exit in a listener",
         [] {
             in_listener(announce_and_exit);
             hang();
         }},
        {"exit in the listener of a global subscription",
         [] {
             global_node = shared();
             global_subscription =
                 global_node->on("local", [](const Event&) { announce_and_exit(); }, [](const Reset&) {});
             global_node->notify("local", Action::update, "k");
         }},
        {"exit in the listener of a global node that is not shared",
         [] {
             global_node = std::make_shared<Broadcaster>(shared_options());
             const auto on_event = [](const Event&) {
                 global_node->announce("exit", Action::update, name);
                 std::exit(0);
             };
             global_subscription = global_node->on("local", on_event, [](const Reset&) {});
             global_node->notify("local", Action::update, "k");
         }},
        {"exit in the loader of a global cache",
         [] {
             global_cache.emplace(*shared(), "local").get("k", [](std::string_view) -> int { announce_and_exit(); });
         }},
        {"exit in a callback",
         [] {
             in_callback(announce_and_exit);
             hang();
         }},
        {"exit in the callback of a ticket",
         [] {
             const auto node =
                 Broadcaster::instance({.broker = place, .name = "other", .drain_timeout = drain_timeout});
             node->announce_reset("flood").on_done([](const Receipt&) { announce_and_exit(); });
             node->close();
             hang();
         }},
        {"exit in the callback of a global broker",
         [] {
             const KeyPair keys = make_key_pair();
             global_broker.emplace(BrokerOptions{.listen = "tcp://127.0.0.1:0",
                                                 .secret_key = keys.secret_key,
                                                 .on_diagnostic = [](const Diagnostic& said) {
                                                     if (said.code == Code::rejected) announce_and_exit();
                                                 }});
             const Broadcaster stranger({.broker = global_broker->endpoint(),
                                         .secret_key = make_key_pair().secret_key,
                                         .broker_key = keys.public_key});
             hang();
         }},
        {"quick_exit",
         [] {
             announce();
             std::quick_exit(0);
         }},
        {"quick_exit in a listener",
         [] {
             in_listener([] {
                 announce();
                 std::quick_exit(0);
             });
             hang();
         }},
    };
}

/// Has `run` call an action that never returns, and announces once it has begun.
template <typename Run>
void announce_while_stuck(Run run) {
    // The exit may wait for all of the drain time.
    const auto patience = std::exchange(drain_timeout, std::min(drain_timeout, std::chrono::milliseconds(2000)));
    const auto stuck = std::make_shared<std::promise<void>>();
    const std::future<void> has_begun = stuck->get_future();
    run([stuck] {
        stuck->set_value();
        hang();
    });
    has_begun.wait();
    std::ignore = shared()->announce_reset("flood").wait_accepted(patience);
    announce();
}

Trials with_threads_running() {
    return {
        {"a listener never returns", [] { announce_while_stuck(in_listener); }},
        {"a callback never returns", [] { announce_while_stuck(in_callback); }},
        {"a thread never stops announcing",
         [] {
             announce();
             std::thread([] {
                 while (usleep(1000) == 0) shared()->announce("flood", Action::update, "k");
             }).detach();
         }},
        {"a global joins a thread that announces",
         [] {
             use();
             global.action = [] { std::thread(announce).join(); };
         }},
    };
}

template <auto... Steps>
void in_turn() {
    (Steps(), ...);
}

Trials during_the_exit() {
    // Each arranges for an announcement during the exit.
    static constexpr auto in_global = [] { global.action = announce; };
    static constexpr auto in_static = [] { static const Finally last(announce); };
    static constexpr auto in_thread_local = [] { thread_local const Finally last(announce); };
    static constexpr auto in_handler = [] { expect(std::atexit(announce) == 0, "atexit works"); };
    static constexpr auto in_quick_handler = [] { expect(std::at_quick_exit(announce) == 0, "at_quick_exit works"); };
    static constexpr auto in_library = [] { test::call_when_library_unloads(announce); };
    static constexpr auto quit = [] { std::quick_exit(0); };
    return {
        {"first use in a global", in_global},
        {"first use in a thread_local", in_thread_local},
        {"first use in an exit handler", in_handler},
        {"first use in a quick_exit handler", in_turn<in_quick_handler, quit>},
        {"first use in a library's global", in_library},
        {"an older global", in_turn<in_global, use>},
        {"a newer static", in_turn<use, in_static>},
        {"an older thread_local", in_turn<in_thread_local, use>},
        {"a newer thread_local", in_turn<use, in_thread_local>},
        {"an older exit handler", in_turn<in_handler, use>},
        {"a newer exit handler", in_turn<use, in_handler>},
        {"an older quick_exit handler", in_turn<in_quick_handler, use, quit>},
        {"a newer quick_exit handler", in_turn<use, in_quick_handler, quit>},
        {"a library's global", in_turn<use, in_library>},
        {"a global that holds the node",
         [] {
             global_node = shared();
             global.action = [] { global_node->announce("exit", Action::update, name); };
         }},
        {"a global cache invalidates",
         [] {
             global_cache.emplace(*shared(), "exit");
             global.action = [] { global_cache->invalidate(name); };
         }},
        {"a global subscribes",
         [] {
             use();
             global.action = [] {
                 global_subscription = shared()->on("local", [](const Event&) { announce(); }, [](const Reset&) {});
                 shared()->notify("local", Action::update, "k");
             };
         }},
    };
}

}  // namespace

Trials exits() {
    Trials trials = from_any_thread();
    trials.merge(with_threads_running());
    trials.merge(during_the_exit());
    return trials;
}

}  // namespace wipecast::trial
// NOLINTEND(concurrency-mt-unsafe)
