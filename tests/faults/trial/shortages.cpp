// A process that is short of descriptors or threads gets Unavailable, or what it asked for, and is never aborted.

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <fstream>
#include <optional>
#include <string>

#include <wipecast/broker.hpp>
#include <wipecast/keys.hpp>
#include <wipecast/wipecast.hpp>

#include "tests/faults/trial/trial.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::trial {
namespace {

/// Changes a soft limit of the process while it lives.
class Limit {
public:
    Limit(int resource, rlim_t value) : resource_(resource) {
        getrlimit(resource_, &before_);
        const rlimit lowered{.rlim_cur = value, .rlim_max = before_.rlim_max};
        expect(setrlimit(resource_, &lowered) == 0, "the limit can be set");
    }
    ~Limit() { setrlimit(resource_, &before_); }
    Limit(const Limit&) = delete;
    Limit& operator=(const Limit&) = delete;

private:
    int resource_;
    rlimit before_{};
};

Limit with_descriptors(int count) {
    int limit = 0;
    for (int unused = 0; fcntl(limit, F_GETFD) >= 0 || unused++ < count;) ++limit;
    return {RLIMIT_NOFILE, static_cast<rlim_t>(limit)};
}

/// Root ignores the limit on threads, so this makes stacks huge and limits the address space.
Limit with_threads(int count) {
    constexpr std::size_t stack = std::size_t{4} << 30;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return {RLIMIT_AS, (pages * getpagesize()) + (count * stack) + (stack / 2)};
}

void expect_to_connect(const Options& options) {
    Broadcaster node(options);
    expect(node.announce_reset("shortage").wait_accepted(test::patience).accepted(), "a node that was made works");
}

void make_context(const Context& /*given*/) { const Context context; }
void make_node(const Context& /*given*/) {
    expect_to_connect({.broker = place, .on_diagnostic = [](const Diagnostic&) {}});
}
void make_node_on(const Context& given) { expect_to_connect({.broker = place, .context = given}); }
void make_broker(const Context& /*given*/) { const Broker broker({.listen = "tcp://127.0.0.1:0", .store = name}); }
void make_broker_on(const Context& given) {
    const Broker broker({.listen = "tcp://127.0.0.1:0", .secret_key = make_key_pair().secret_key, .context = given});
}

/// Runs `Make` with more and more to spare, until it has worked a few times.
template <Limit (*With)(int), void (*Make)(const Context&)>
void sweep() {
    int refused = 0;
    for (int spare = 0, worked = 0; worked < 3; ++spare) {
        expect(spare < 40, "it works when there is enough");
        const Context given;
        const Limit limit = With(spare);
        ++(is_unavailable([&] { Make(given); }) ? refused : worked);
    }
    expect(refused > 0, "it is refused when there is nothing");
}

void run_out_later() {
    std::atomic<int> complaints = 0;
    std::optional<Broker> broker(std::in_place,
                                 BrokerOptions{.listen = "tcp://127.0.0.1:0", .lease = std::chrono::seconds(1)});
    const std::string address = broker->endpoint();
    Broadcaster node({.broker = address + ',' + place, .on_diagnostic = [&](const Diagnostic& said) {
                          if (said.message.find("Too many open files") != std::string::npos) ++complaints;
                      }});
    const Cache<int> cache(node, "shortage");
    expect(node.wait_fresh(test::patience), "the node is fresh at first");
    {
        const Limit limit(RLIMIT_NOFILE, 4);  // What the node closes is beyond it, and so of no use.
        const int last = dup(STDIN_FILENO);
        broker.reset();
        expect(test::eventually([&] { return complaints > 0; }), "the node says why it cannot connect");
        expect(test::eventually([&] { return !cache.fresh(); }), "it stops being fresh");
        close(last);
    }
    expect(node.wait_fresh(test::patience), "it recovers");
}

void close_with_none_left() {
    std::optional<Context> context(std::in_place);
    std::optional<Broadcaster> node(std::in_place, Options{.broker = "inproc://absent", .context = context});
    expect(!node->wait_fresh(std::chrono::milliseconds(50)), "there is no broker");
    const Limit limit(RLIMIT_NOFILE, 3);
    node.reset();
    context.reset();
}

}  // namespace

Trials shortages() {
    return {{"descriptors for a context", sweep<with_descriptors, make_context>},
            {"descriptors for a node", sweep<with_descriptors, make_node>},
            {"descriptors for a node on a context", sweep<with_descriptors, make_node_on>},
            {"descriptors for a broker", sweep<with_descriptors, make_broker>},
            {"descriptors for a broker on a context", sweep<with_descriptors, make_broker_on>},
            {"threads for a context", sweep<with_threads, make_context>},
            {"threads for a node", sweep<with_threads, make_node>},
            {"threads for a node on a context", sweep<with_threads, make_node_on>},
            {"threads for a broker", sweep<with_threads, make_broker>},
            {"threads for a broker on a context", sweep<with_threads, make_broker_on>},
            {"descriptors run out later", run_out_later},
            {"close with no descriptor left", close_with_none_left}};
}

}  // namespace wipecast::trial
