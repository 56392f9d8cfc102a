#include "tools/benchmark/trials.hpp"

#include <algorithm>
#include <ctime>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <vector>

namespace wipecast::bench {

namespace {

using Clock = std::chrono::steady_clock;

std::uint64_t slowest(std::span<const Tally> nodes) {
    return std::ranges::min_element(nodes, {}, &Tally::count)->count();
}

void await_deliveries(std::span<const Tally> nodes, std::uint64_t count) {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(60);
    while (slowest(nodes) < count) {
        if (Clock::now() > deadline) throw std::runtime_error("events were lost");
        std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
}

void expect_all_delivered(const Tally& sent, std::span<const Tally> nodes) {
    for (const Tally& node : nodes) {
        if (node.count() == sent.count() && node.sum() == sent.sum()) continue;
        throw std::runtime_error("a node got " + std::to_string(node.count()) + " events of " +
                                 std::to_string(sent.count()) + ", or other keys than were sent");
    }
}

}  // namespace

Figures measure_rate(Bus& bus, std::span<const Tally> nodes, Keys keys, Pacing pacing, Seconds length) {
    const std::uint64_t burst = std::max<std::uint64_t>(pacing.window / 2, 1);
    Tally sent;
    const Clock::time_point began = Clock::now();
    while (Clock::now() - began < length) {
        if (sent.count() + burst > slowest(nodes) + pacing.window) {
            bus.flush();
            await_deliveries(nodes, sent.count() + burst - pacing.window);
        }
        for (std::uint64_t index = 0; index < burst; ++index) {
            const std::string_view key = keys.next();
            bus.send(key);
            sent.take(key);
        }
    }
    bus.flush();
    await_deliveries(nodes, sent.count());
    if (pacing.confirm) bus.finish();
    const Seconds took = Clock::now() - began;
    bus.check();
    expect_all_delivered(sent, nodes);
    Figures figures = bus.extra_figures();
    figures["rate"] = static_cast<double>(sent.count()) / took.count();
    return figures;
}

Figures measure_latency(Bus& bus, std::span<const Tally> nodes, Seconds length) {
    constexpr std::size_t warm_up = 20;
    Keys keys;
    Tally sent;
    std::vector<double> times;
    for (const Clock::time_point began = Clock::now(); Clock::now() - began < length || times.empty();) {
        const std::string_view key = keys.next();
        const Clock::time_point start = Clock::now();
        bus.round_trip(key);
        const std::chrono::duration<double, std::micro> took = Clock::now() - start;
        sent.take(key);
        if (sent.count() > warm_up) times.push_back(took.count());
    }
    bus.check();
    expect_all_delivered(sent, nodes);
    std::ranges::sort(times);
    return {{"median_us", times[times.size() / 2]}, {"p99_us", times[times.size() * 99 / 100]}};
}

Figures measure_idle(Bus& bus, Seconds length) {
    std::cout << "ready\n" << std::flush;
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(length);
    const double used = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    bus.check();
    return {{"nodes_cpu_percent", 100 * used / length.count()}};
}

}  // namespace wipecast::bench
