// What a forked child may do with what it inherits. The parent must be none the worse.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <tuple>

#include <wipecast/broker.hpp>
#include <wipecast/wipecast.hpp>

#include "tests/faults/trial/trial.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::trial {
namespace {

void in_child(const std::function<void()>& action) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(30);
        action();
        std::exit(0);  // NOLINT(concurrency-mt-unsafe): the exit handlers are part of the trial.
    }
    int status = -1;
    expect(waitpid(child, &status, 0) == child && status == 0, "the child exits with 0");
}

bool is_accepted(Broadcaster& node) { return node.announce_reset("fork").wait_accepted(test::patience).accepted(); }

void expect_to_work(const Context& context) {
    const Broker broker({.listen = "inproc://again", .context = context});
    Broadcaster near({.broker = broker.endpoint(), .context = context});
    Broadcaster far({.broker = place, .context = context});
    expect(is_accepted(near) && is_accepted(far), "a broker and nodes work on the context");
}

void drop_context() {
    std::optional<Context> context(std::in_place);
    in_child([&] { context.reset(); });
    expect_to_work(*context);
    in_child([&] { context.reset(); });
    expect_to_work(*context);
}

void use_context() {
    std::optional<Context> context(std::in_place);
    Broadcaster node({.broker = place, .context = context});
    expect(is_accepted(node), "the parent works");
    in_child([&] {
        expect_to_work(*context);
        in_child([&] { expect_to_work(*context); });
        context.reset();
    });
    expect(is_accepted(node), "the parent still works");
}

void inherit_broker_and_node() {
    std::optional<Context> context(std::in_place);
    std::optional<Broker> broker(std::in_place, BrokerOptions{.listen = "tcp://127.0.0.1:0", .context = context});
    std::optional<Broadcaster> node(std::in_place, Options{.broker = broker->endpoint(), .context = context});
    expect(is_accepted(*node), "the parent works");
    in_child([&] {
        expect(!is_accepted(*node), "an inherited node announces nothing");
        expect(is_unavailable([&] { std::ignore = broker->status(); }), "status is refused");
        expect(is_unavailable([&] { std::ignore = broker->failures(); }), "failures is refused");
        expect(is_unavailable([&] { broker->set_allowed_keys({}); }), "set_allowed_keys is refused");
        broker->stop();
        node.emplace(Options{.broker = broker->endpoint(), .context = context});
        expect(is_accepted(*node), "the parent's broker serves the child's node");
        node.reset();
        broker.reset();
        context.reset();
    });
    expect(is_accepted(*node) && broker->status().broker.counters.events == 3, "the parent still works");
}

void inherit_shared_node() {
    const Options options{.broker = place, .context = Context()};
    expect(is_accepted(*Broadcaster::instance(options)), "the parent works");
    in_child([] {});
    in_child([&] { Broadcaster::instance(options)->announce("fork", Action::update, "from the child"); });
    int found = 0;
    Broadcaster::instance(options)->read_log({.key = "from the child"},
                                             [&](const LoggedEvent& event) { found += event.key.empty() ? 0 : 1; });
    expect(found == 1, "the child's exit sends what it announced");
}

}  // namespace

Trials forks() {
    return {{"drop a context", drop_context},
            {"use a context", use_context},
            {"inherit a broker and a node", inherit_broker_and_node},
            {"inherit the shared node", inherit_shared_node}};
}

}  // namespace wipecast::trial
