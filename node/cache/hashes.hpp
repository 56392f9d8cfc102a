#pragma once

#include <cstdint>

namespace wipecast::detail {

/// Of a key or an entity, with a seed that all the caches of a node share. Keys often come from outside, and without
/// the seed someone could pick many for one bucket.
using KeyHash = std::uint64_t;

/// Stands for an entity and a key. A collision only evicts an entry that could have stayed.
using PairHash = std::uint64_t;

constexpr PairHash pair_of(KeyHash entity, KeyHash key) { return (entity * 0x9E3779B97F4A7C15) ^ key; }
constexpr KeyHash key_of(PairHash pair, KeyHash entity) { return pair_of(entity, pair); }

}  // namespace wipecast::detail
