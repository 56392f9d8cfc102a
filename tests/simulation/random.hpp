#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "lib/os/clock.hpp"

namespace wipecast::sim {

/// The standard fixes what its engines give but not its distributions, so these few are our own.
class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}

    std::uint64_t id() { return engine_() | 1U; }
    std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
    bool percent(std::uint64_t chance) { return chance > 0 && below(100) < chance; }
    detail::Duration up_to(detail::Duration most) { return detail::Duration(below(most.count() + 1)); }
    /// Up to `most`, and usually far less.
    detail::Duration skewed(detail::Duration most) { return up_to(most / (1 << below(8))); }

    template <typename Item>
    Item one_of(std::initializer_list<Item> items) {
        return items.begin()[below(items.size())];
    }

private:
    std::mt19937_64 engine_;
};

}  // namespace wipecast::sim
