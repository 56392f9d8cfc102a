#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tools/benchmark/trials.hpp"

namespace wipecast::bench {

/// Each thread reads every key in its own random order, again and again. `get` must return the key's index.
template <typename Key, typename Get>
double nanoseconds_a_read(const std::vector<Key>& keys, unsigned threads, Seconds length, const Get& get) {
    std::atomic<std::uint64_t> reads = 0;
    std::atomic<bool> wrong = false;
    const auto began = std::chrono::steady_clock::now();
    const auto read = [&](unsigned seed) {
        std::vector<std::size_t> order(keys.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, std::mt19937(seed));
        for (; std::chrono::steady_clock::now() - began < length; reads += order.size()) {
            for (const std::size_t index : order) {
                if (get(keys[index]) != index) wrong = true;
            }
        }
    };
    {
        std::vector<std::jthread> readers;
        readers.reserve(threads);
        for (unsigned seed = 0; seed < threads; ++seed) readers.emplace_back(read, seed);
    }
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - began;
    if (wrong) throw std::runtime_error("a read missed, or returned another key's value");
    return took.count() * threads / static_cast<double>(reads);
}

}  // namespace wipecast::bench
