#pragma once

// The protocol's numbers, as types that cannot be mixed up. Each is made from a plain integer, and read with `value`.

#include <compare>
#include <cstdint>
#include <functional>

namespace wipecast::detail {

/// A place in some order. Counts may be added to it, and two places differ by a count.
template <typename Order>
class Ordinal {
public:
    constexpr Ordinal(std::uint64_t value = 0) : value_(value) {}
    [[nodiscard]] constexpr std::uint64_t value() const { return value_; }

    friend constexpr auto operator<=>(Ordinal, Ordinal) = default;
    friend constexpr Ordinal operator+(Ordinal place, std::uint64_t count) { return place.value_ + count; }
    friend constexpr Ordinal operator-(Ordinal place, std::uint64_t count) { return place.value_ - count; }
    friend constexpr std::uint64_t operator-(Ordinal later, Ordinal earlier) { return later.value_ - earlier.value_; }
    constexpr Ordinal& operator++() { return *this = *this + 1; }
    constexpr Ordinal& operator--() { return *this = *this - 1; }

private:
    std::uint64_t value_;
};

/// An event's place in its entity's log, from 1. Compare two only within one history.
using Sequence = Ordinal<struct EventsOfAnEntity>;
/// A batch's place in the whole log, from 1.
using Position = Ordinal<struct BatchesOfTheLog>;

/// A random number that identifies a node to the broker. Unlike the node's id, no other peer ever sees it.
class Secret {
public:
    constexpr Secret(std::uint64_t value = 0) : value_(value) {}
    [[nodiscard]] constexpr std::uint64_t value() const { return value_; }
    friend constexpr auto operator<=>(Secret, Secret) = default;

private:
    std::uint64_t value_;
};

}  // namespace wipecast::detail

template <>
struct std::hash<wipecast::detail::Secret> {
    std::size_t operator()(wipecast::detail::Secret secret) const noexcept { return secret.value(); }
};
