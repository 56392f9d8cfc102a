#include "tools/benchmark/writers/writers.hpp"

#include <algorithm>
#include <ctime>
#include <future>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <vector>

namespace wipecast::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Micros = std::chrono::duration<double, std::micro>;

constexpr std::size_t warm_up_writes = 5;

}  // namespace

void Writers::check(std::span<const Tally> nodes, std::span<const Tally> sent) {
    std::uint64_t count = 0;
    std::uint64_t sum = 0;
    for (const Tally& writer : sent) {
        count += writer.count();
        sum += writer.sum();
    }
    for (const Tally& node : nodes) {
        if (node.count() != count || node.sum() != sum)
            throw std::runtime_error("a node got other keys than were sent");
    }
}

Figures measure_writers(Writers& writers, const Setup& setup, std::size_t rate, Seconds length) {
    std::vector<Tally> sent(setup.writers);
    std::vector<Keys> keys;
    const auto write = [&](std::size_t writer) {
        const std::string_view key = keys[writer].next();
        writers.write(writer, key);
        sent[writer].take(key);
    };
    for (std::size_t writer = 0; writer < setup.writers; ++writer) {
        keys.emplace_back(true, writer, setup.writers);
        for (std::size_t round = 0; round < warm_up_writes; ++round) write(writer);
    }

    std::cout << "ready\n" << std::flush;
    const std::clock_t used_before = std::clock();
    const Clock::time_point began = Clock::now();
    const auto work = [&](std::size_t writer) {
        std::vector<double> times;
        for (std::size_t turn = writer;; turn += setup.writers) {
            const Seconds wait(rate == 0 ? 0 : static_cast<double>(turn + 1) / static_cast<double>(rate));
            const Clock::time_point due = rate == 0 ? Clock::now() : began + std::chrono::round<Clock::duration>(wait);
            if (due - began >= length && !times.empty()) return times;
            std::this_thread::sleep_until(due);
            write(writer);
            times.push_back(Micros(Clock::now() - due).count());
        }
    };
    std::vector<std::future<std::vector<double>>> threads;
    threads.reserve(setup.writers);
    for (std::size_t writer = 0; writer < setup.writers; ++writer)
        threads.push_back(std::async(std::launch::async, work, writer));
    std::vector<double> times;
    for (auto& thread : threads) std::ranges::copy(thread.get(), std::back_inserter(times));
    const Seconds took = Clock::now() - began;
    const Micros used = Seconds(static_cast<double>(std::clock() - used_before) / CLOCKS_PER_SEC);

    writers.check(setup.nodes, sent);
    std::ranges::sort(times);
    const auto count = static_cast<double>(times.size());
    return {{"rate", count / took.count()},
            {"median_us", times[times.size() / 2]},
            {"p99_us", times[times.size() * 99 / 100]},
            {"clients_cpu_us", used.count() / count}};
}

}  // namespace wipecast::bench
