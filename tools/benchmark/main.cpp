// Runs one trial of one contestant, and prints its figures as JSON. tools/bench starts the servers and calls this.
// Usage: wipecast-trial writers|rate|cached-rate|latency|idle|proxy|slow-node NAME=VALUE...
//        wipecast-trial peer-hits|misses|batch|bytes|scans|trace NAME=VALUE...

#include <sys/prctl.h>

#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tools/benchmark/cache_trials.hpp"
#include "tools/benchmark/trials.hpp"
#include "tools/benchmark/writers/writers.hpp"

namespace wipecast::bench {
namespace {

class Arguments {
public:
    explicit Arguments(std::span<char*> words) {
        for (const std::string word : words) values_[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    }
    [[nodiscard]] std::string text(const std::string& name) const { return has(name) ? values_.at(name) : ""; }
    [[nodiscard]] std::size_t count(const std::string& name) const { return has(name) ? std::stoul(text(name)) : 1; }
    [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }

private:
    std::map<std::string, std::string> values_;
};

std::unique_ptr<Bus> make_bus(const std::string& name, const Setup& setup) {
    if (name == "wipecast") return make_wipecast(setup);
    if (name == "zmq") return make_zmq(setup);
    if (name == "nats") return make_nats(setup);
    if (name == "redis") return make_redis(setup);
    if (name == "jetstream") return make_jetstream(setup);
    if (name == "streams") return make_redis_streams(setup);
    throw std::runtime_error("unknown bus \"" + name + '"');
}

std::unique_ptr<Writers> make_writers(const std::string& name, const Setup& setup) {
    if (name == "wipecast") return make_wipecast_writers(setup);
    if (name == "zmq") return make_zmq_writers(setup);
    if (name == "nats" || name == "jetstream") return make_nats_writers(setup, name == "jetstream");
    if (name == "redis" || name == "streams") return make_redis_writers(setup, name == "streams");
    throw std::runtime_error("unknown bus \"" + name + '"');
}

[[noreturn]] void report(const Figures& figures) {
    const char* separator = "{";
    for (const auto& [name, value] : figures)
        std::cout << std::exchange(separator, ",") << '"' << name << "\":" << value;
    std::cout << "}\n" << std::flush;
    // The peers' client libraries may still be calling us, and closing a thousand nodes measures nothing.
    std::_Exit(0);
}

void run(const std::string& trial, const Arguments& arguments) {
    const std::string address = arguments.text("address");
    if (trial == "proxy") serve_zmq_proxy(address, arguments.text("second_address"));
    if (trial == "slow-node") serve_slow_node(address);
    const Seconds length = std::chrono::milliseconds(arguments.count("milliseconds"));
    const auto threads = static_cast<unsigned>(arguments.count("threads"));
    if (trial == "peer-hits") report(measure_peer_hits(address, threads, length));
    if (trial == "misses") report(measure_misses(address, length));
    if (trial == "batch") report(measure_batch(address));
    if (trial == "bytes") report(measure_entry_bytes(address));
    if (trial == "scans") report(measure_scans(address));
    if (trial == "trace") report(measure_trace(address, arguments.text("file")));

    std::vector<Tally> nodes(arguments.count("nodes"));
    const Setup setup{.address = address,
                      .second_address = arguments.text("second_address"),
                      .keys = arguments.text("keys"),
                      .nodes = nodes,
                      .entities = arguments.count("entities"),
                      .packed = arguments.count("packed"),
                      .writers = arguments.count("writers")};
    const Keys keys(!arguments.has("scrambled"));
    const Pacing pacing{.window = arguments.count("window"), .confirm = !arguments.has("unconfirmed")};
    if (trial == "cached-rate") report(measure_cached_rate(setup, keys, pacing.window, length));
    if (trial == "writers") {
        static Writers* const writers = make_writers(arguments.text("bus"), setup).release();
        report(measure_writers(*writers, setup, arguments.has("rate") ? arguments.count("rate") : 0, length));
    }
    const std::unique_ptr<Bus> bus = make_bus(arguments.text("bus"), setup);
    if (trial == "rate") report(measure_rate(*bus, nodes, keys, pacing, length));
    if (trial == "latency") report(measure_latency(*bus, nodes, length));
    if (trial == "idle") report(measure_idle(*bus, length));
    throw std::runtime_error("unknown trial \"" + trial + '"');
}

}  // namespace
}  // namespace wipecast::bench

int main(int argc, char** argv) {
    const std::span words(argv, static_cast<std::size_t>(argc));
    // Real nodes are a process each. Thousands of threads in one would collide in a recent kernel's table of futexes.
    constexpr int futex_hash = 78;
    constexpr unsigned long set_slots = 1;
    prctl(futex_hash, set_slots, 8192UL, 0UL, 0UL);
    try {
        if (words.size() < 2) throw std::runtime_error("name a trial; tools/bench does that for you");
        wipecast::bench::run(words[1], wipecast::bench::Arguments(words.subspan(2)));
    } catch (const std::exception& error) {
        std::cerr << "wipecast-trial: " << error.what() << '\n';
    }
    return 1;
}
