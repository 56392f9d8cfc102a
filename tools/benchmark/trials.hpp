#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "tools/benchmark/bus.hpp"

// Each trial measures one thing for about `length`, and throws std::runtime_error if the run is void.
namespace wipecast::bench {

using Seconds = std::chrono::duration<double>;
using Figures = std::map<std::string, double>;

/// Keys of 32 bytes, each unlike the one before.
class Keys {
public:
    std::string_view next() {
        for (std::size_t digit = text_.size() - 1; ++text_[digit] > '9'; --digit) text_[digit] = '0';
        return text_;
    }

private:
    std::string text_ = "customer:00000000000000000000000";
};

struct Pacing {
    std::uint64_t window = 0;  ///< How far the sender may run ahead of the slowest node.
    bool confirm = true;       ///< Count the wait for `Bus::finish`.
};

[[nodiscard]] Figures measure_rate(Bus& bus, std::span<const Tally> nodes, Pacing pacing, Seconds length);
[[nodiscard]] Figures measure_latency(Bus& bus, std::span<const Tally> nodes, Seconds length);
/// The share of a core that this process uses while nothing is announced.
[[nodiscard]] Figures measure_idle(Bus& bus, Seconds length);
/// Nanoseconds a hit on each thread, in a Cache and in a hash map behind a shared mutex.
[[nodiscard]] Figures measure_hits(const std::string& broker, unsigned threads, Seconds length);

}  // namespace wipecast::bench
