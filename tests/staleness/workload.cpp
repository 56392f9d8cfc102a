#include "tests/staleness/workload.hpp"

#include <iostream>
#include <limits>
#include <random>
#include <thread>

#include "tests/staleness/database.hpp"
#include "tests/staleness/item_table.hpp"

namespace wipecast::staleness {
namespace {

// Hot keys make reads race with writes. Cold ones keep a lost invalidation from being hidden by the next.
constexpr unsigned hot_keys = 8;
constexpr unsigned cold_keys = 248;
static_assert(hot_keys + cold_keys - 1 <= std::numeric_limits<Key>::max());
constexpr int reads_per_burst = 5;
// Some loads linger with their value in hand, so that invalidations overtake them.
constexpr unsigned loads_per_slow_load = 8;
constexpr std::chrono::milliseconds slow_load{4};

struct Workload {
    void keep_reading(const std::stop_token& stop, std::uint64_t seed) {
        std::mt19937_64 random(seed);
        while (!stop.stop_requested()) {
            std::vector<Key> keys(reads_per_burst);
            for (Key& key : keys) key = traffic.pick_key(random);
            read_burst(static_cast<Way>(random() % way_names.size()), keys, random);
            std::this_thread::sleep_for(traffic.read_pause());
        }
    }

    void read_burst(Way way, const std::vector<Key>& keys, std::mt19937_64& random) {
        // Drawn whatever the way, so that every contestant is given the same keys.
        std::vector<std::chrono::milliseconds> lingers(keys.size());
        for (auto& linger : lingers) linger = random() % loads_per_slow_load == 0 ? slow_load : 0 * slow_load;

        const Clock::time_point began = Clock::now();
        std::optional<std::vector<Value>> values;
        try {
            values = node->get_burst(way, keys, {read_version, lingers.front()});
        } catch (const DatabaseDown&) {
            for (const Key key : keys) journal.append({began, 0, key, number, Entry::Kind::failed, way});
            return;
        }
        for (std::size_t index = 0; index < keys.size(); ++index) {
            values ? record(began, keys[index], values->at(index), way) : read(keys[index], lingers[index]);
        }
    }

    void read(Key key, std::chrono::milliseconds linger) {
        const Clock::time_point began = Clock::now();
        const auto load = [&] {
            const Version version = read_version(key);
            std::this_thread::sleep_for(linger);
            return Value{version, Clock::now()};
        };
        try {
            record(began, key, node->get(key, load), Way::get);
        } catch (const DatabaseDown&) {
            journal.append({began, 0, key, number, Entry::Kind::failed, Way::get});
        }
    }

    void record(Clock::time_point began, Key key, Value value, Way way) const {
        const Entry::Kind kind = value.loaded < began ? Entry::Kind::hit : Entry::Kind::load;
        journal.append({began, value.version, key, number, kind, way});
    }

    void keep_writing(const std::stop_token& stop, std::uint64_t seed) {
        std::mt19937_64 random(seed);
        while (!stop.stop_requested()) {
            const Key key = traffic.pick_key(random);
            const Write write{key, database.write(key)};
            report(write, Entry::Kind::committed);
            node->announce(write);
            std::this_thread::sleep_for(traffic.write_pause());
        }
    }

    void report(Write write, Entry::Kind kind) const {
        journal.append({Clock::now(), write.version, write.key, number, kind});
    }

    std::uint8_t number;
    Journal journal;
    Database database;
    Traffic traffic;
    std::function<Version(Key)> read_version = [this](Key key) { return database.read(key); };
    std::unique_ptr<CachingNode> node{};
};

}  // namespace

Key Traffic::pick_key(std::mt19937_64& random) const {
    const unsigned hot = hot_keys / divisor;
    return static_cast<Key>(random() % 2 == 0 ? random() % hot : hot + random() % (cold_keys / divisor));
}

int run_workload(int argc, char** argv,
                 const std::function<std::unique_ptr<CachingNode>(const NodeSetup&)>& make_node) {
    const std::vector<std::string> args(argv + 1, argv + argc);
    if (args.size() != 9) {
        std::cerr << "this is one node of the staleness check; run tools/staleness\n";
        return 2;
    }
    Workload workload{static_cast<std::uint8_t>(std::stoi(args[1])),
                      Journal(args[0]),
                      Database(args[0]),
                      {static_cast<unsigned>(std::stoi(args[8]))}};
    const std::string& database_url = args[7];
#ifdef WIPECAST_POSTGRES
    ItemTable table(database_url);
    if (!database_url.empty()) workload.read_version = [&](Key key) { return table.read(key); };
#endif
    workload.node = make_node({.name = "node-" + args[1],
                               .requests = args[3],
                               .events = args[4],
                               .setting = std::chrono::milliseconds(std::stoll(args[5])),
                               .hears_numbered = args[6] == "1",
                               .report = [&](Write write, Entry::Kind kind) { workload.report(write, kind); }});

    const std::uint64_t seed = std::stoull(args[2]);
    const std::jthread first_reader([&](const std::stop_token& stop) { workload.keep_reading(stop, seed); });
    const std::jthread second_reader([&](const std::stop_token& stop) { workload.keep_reading(stop, seed + 1); });
    const std::jthread writer([&](const std::stop_token& stop) {
        if (database_url.empty()) workload.keep_writing(stop, seed + 2);
    });
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    return 0;
}

}  // namespace wipecast::staleness
