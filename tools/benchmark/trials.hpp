#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "tools/benchmark/bus.hpp"

// Each trial measures one thing for about `length`, and throws std::runtime_error if the run is void.
namespace wipecast::bench {

using Seconds = std::chrono::duration<double>;
/// Distinct keys of 32 bytes: a common first half and a scrambled id, or scrambled throughout.
class Keys {
public:
    /// Of several that share the keys out, this one takes the `share`th of each `shares`.
    explicit Keys(bool common_half = true, std::uint64_t share = 0, std::uint64_t shares = 1)
        : common_half_(common_half), count_(share + 1 - shares), step_(shares) {}

    std::string_view next() {
        // Multiplying by an odd number repeats no id.
        const std::uint64_t id = (count_ += step_) * 0x9E3779B97F4A7C15;
        write(16, id);
        if (!common_half_) write(0, id * 0xD1B54A32D192ED03);
        return text_;
    }

private:
    /// As 16 characters, four bits in each.
    void write(std::size_t offset, std::uint64_t id) {
        constexpr std::uint64_t ones = 0x0101010101010101;
        const std::array<std::uint64_t, 2> letters{((id >> 4U) & (ones * 15)) + (ones * 'a'),
                                                   (id & (ones * 15)) + (ones * 'a')};
        std::memcpy(text_.data() + offset, letters.data(), sizeof letters);
    }

    bool common_half_;
    std::uint64_t count_;
    std::uint64_t step_;
    std::string text_ = "shop-7/customer/................";
};
struct Pacing {
    std::uint64_t window = 0;  ///< How far the sender may run ahead of the slowest node.
    bool confirm = true;       ///< Count the wait for `Bus::finish`.
};

[[nodiscard]] Figures measure_rate(Bus& bus, std::span<const Tally> nodes, Keys keys, Pacing pacing, Seconds length);
[[nodiscard]] Figures measure_latency(Bus& bus, std::span<const Tally> nodes, Seconds length);
/// One writer's burst to nodes that hold filled caches, at most `window` events ahead of its receipts.
[[nodiscard]] Figures measure_cached_rate(const Setup& setup, Keys keys, std::uint64_t window, Seconds length);
/// The share of a core that this process uses while nothing is announced.
[[nodiscard]] Figures measure_idle(Bus& bus, Seconds length);

}  // namespace wipecast::bench
