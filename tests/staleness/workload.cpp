#include "tests/staleness/workload.hpp"

#include <iostream>
#include <limits>
#include <random>
#include <thread>

#include "tests/staleness/database.hpp"

namespace wipecast::staleness {
namespace {

// Hot keys make reads race with writes. Cold ones keep a lost invalidation from being hidden by the next.
constexpr unsigned hot_keys = 8;
constexpr unsigned cold_keys = 248;
constexpr int reads_per_burst = 5;
constexpr std::chrono::milliseconds read_pause{4};
constexpr std::chrono::milliseconds write_pause{50};
// Some loads linger with their value in hand, so that invalidations overtake them.
constexpr unsigned loads_per_slow_load = 8;
constexpr std::chrono::milliseconds slow_load{4};

Key pick_key(std::mt19937_64& random) {
    return static_cast<Key>(random() % 2 == 0 ? random() % hot_keys : hot_keys + random() % cold_keys);
}

struct Workload {
    void keep_reading(const std::stop_token& stop, std::uint64_t seed) {
        std::mt19937_64 random(seed);
        while (!stop.stop_requested()) {
            for (int i = 0; i < reads_per_burst; ++i) {
                const Key key = pick_key(random);
                read(key, random() % loads_per_slow_load == 0);
            }
            std::this_thread::sleep_for(read_pause);
        }
    }

    void read(Key key, bool slow) {
        const Clock::time_point began = Clock::now();
        const Value value = node->get(key, [&] {
            const Version version = database.read(key);
            if (slow) std::this_thread::sleep_for(slow_load);
            return Value{version, Clock::now()};
        });
        journal.append(
            {began, value.version, key, number, value.loaded < began ? Entry::Kind::hit : Entry::Kind::load});
    }

    void keep_writing(const std::stop_token& stop, std::uint64_t seed) {
        std::mt19937_64 random(seed);
        while (!stop.stop_requested()) {
            const Key key = pick_key(random);
            const Write write{key, database.write(key)};
            report(write, Entry::Kind::committed);
            node->announce(write);
            std::this_thread::sleep_for(write_pause);
        }
    }

    void report(Write write, Entry::Kind kind) const {
        journal.append({Clock::now(), write.version, write.key, number, kind});
    }

    std::uint8_t number;
    Journal journal;
    Database database;
    std::unique_ptr<CachingNode> node{};
};

}  // namespace

int run_workload(int argc, char** argv,
                 const std::function<std::unique_ptr<CachingNode>(const NodeSetup&)>& make_node) {
    const std::vector<std::string> args(argv + 1, argv + argc);
    if (args.size() != 7) {
        std::cerr << "this is one node of the staleness check; run tools/staleness\n";
        return 2;
    }
    Workload workload{static_cast<std::uint8_t>(std::stoi(args[1])), Journal(args[0]), Database(args[0])};
    workload.node = make_node({.name = "node-" + args[1],
                               .requests = args[3],
                               .events = args[4],
                               .setting = std::chrono::milliseconds(std::stoll(args[5])),
                               .hears_numbered = args[6] == "1",
                               .report = [&](Write write, Entry::Kind kind) { workload.report(write, kind); }});

    const std::uint64_t seed = std::stoull(args[2]);
    const std::jthread first_reader([&](const std::stop_token& stop) { workload.keep_reading(stop, seed); });
    const std::jthread second_reader([&](const std::stop_token& stop) { workload.keep_reading(stop, seed + 1); });
    const std::jthread writer([&](const std::stop_token& stop) { workload.keep_writing(stop, seed + 2); });
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    return 0;
}

}  // namespace wipecast::staleness
