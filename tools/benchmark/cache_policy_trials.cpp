#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tools/benchmark/cache_trials.hpp"

namespace wipecast::bench {

namespace {

/// The policy to compare with: first in, first out, but a key that was read again goes round once more.
class SecondChance {
public:
    explicit SecondChance(std::size_t places) : places_(places) {}

    /// Returns whether it was a hit.
    bool read(std::uint64_t key) {
        if (const auto found = read_again_.find(key); found != read_again_.end()) return found->second = true;
        while (queue_.size() == places_) {
            const std::uint64_t oldest = queue_.front();
            queue_.pop_front();
            if (std::exchange(read_again_[oldest], false)) {
                queue_.push_back(oldest);
            } else {
                read_again_.erase(oldest);
            }
        }
        queue_.push_back(key);
        return read_again_[key] = false;
    }

private:
    std::size_t places_;
    std::deque<std::uint64_t> queue_;
    std::unordered_map<std::uint64_t, bool> read_again_;
};

/// Gives the same reads to a Cache and to second chance, and counts the hits of each.
class PolicyComparison {
public:
    PolicyComparison(Broadcaster& node, std::size_t places)
        : places_(places), cache_(node, "cube", {.max_entries = places}), second_chance_(places) {
        await_fresh(node);
    }

    void read(std::uint64_t key, bool counted = true) {
        bool hit = true;
        cache_.get(ShortKey(key).text(), [&](auto) { return hit = false; });
        const bool other_hit = second_chance_.read(key);
        if (!counted) return;
        reads_ += 1;
        hits_ += hit ? 1 : 0;
        other_hits_ += other_hit ? 1 : 0;
    }

    [[nodiscard]] Figures percentages(const std::string& suffix = "") const {
        expect_no_bypass(cache_);
        if (cache_.stats().entries > places_) throw std::runtime_error("the cache holds more than max_entries");
        return {{"cache" + suffix, 100 * hits_ / reads_}, {"second_chance" + suffix, 100 * other_hits_ / reads_}};
    }

private:
    std::size_t places_;
    Cache<bool> cache_;
    SecondChance second_chance_;
    double reads_ = 0;
    double hits_ = 0;
    double other_hits_ = 0;
};

std::vector<std::uint32_t> read_trace(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error("cannot open the trace " + path);
    std::vector<std::uint32_t> keys;
    for (std::array<char, 4> bytes{}; file.read(bytes.data(), bytes.size());) {
        std::uint32_t& key = keys.emplace_back();
        for (const char byte : bytes) key = key << 8U | static_cast<unsigned char>(byte);
    }
    if (keys.empty() || file.gcount() != 0) throw std::runtime_error("a trace must be one or more 32-bit keys");
    return keys;
}

}  // namespace

Figures measure_scans(const std::string& broker) {
    constexpr std::uint64_t hot_keys = 700;
    constexpr int phase = 3000;
    Broadcaster node({.broker = broker});
    PolicyComparison comparison(node, 1000);
    std::mt19937_64 random(1);
    std::uint64_t cold_key = hot_keys;
    for (int round = 0; round <= 50; ++round) {
        // No scan comes before the first round, whose misses no policy could avoid.
        for (int step = 0; step < phase; ++step) comparison.read(random() % hot_keys, round > 0);
        for (int step = 0; step < phase; ++step) comparison.read(cold_key++, false);
    }
    return comparison.percentages();
}

Figures measure_trace(const std::string& broker, const std::string& path) {
    const std::vector<std::uint32_t> keys = read_trace(path);
    Broadcaster node({.broker = broker});
    Figures figures;
    for (const std::size_t places : {1'000, 10'000}) {
        PolicyComparison comparison(node, places);
        for (const std::uint32_t key : keys) comparison.read(key);
        figures.merge(comparison.percentages('_' + std::to_string(places)));
    }
    return figures;
}

}  // namespace wipecast::bench
