#pragma once

// What the broker knows of its durable nodes.

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <wipecast/event.hpp>

#include "broker/core/record.hpp"

namespace wipecast::detail {

struct Member;

struct Durable {
    std::string_view name{};  ///< Points at its key in the broker's map.
    DurableRecord record{};
    /// It has subscribed, in any run. Until then a hello only reserves the name.
    bool enrolled = false;
    Member* holder = nullptr;

    [[nodiscard]] bool takes(std::string_view entity) const {
        return enrolled && (record.every || is_built_in(entity) || std::ranges::binary_search(record.entities, entity));
    }
};

struct Durables {
    std::map<std::string, Durable, std::less<>> by_name{};
    /// Grows when a node is added, takes more entities or is forgotten. No answer tells of that before it is stored.
    std::uint64_t version = 0;
    std::uint64_t stored_version = 0;
    std::map<std::pair<Secret, std::string_view>, std::pair<std::uint64_t, BrokerMessage>> held_answers{};
    /// Grows whenever a durable node may have become absent from an entity.
    std::uint64_t departures = 1;
    std::set<Secret> owed_safe_points{};
    std::string why_none{};  ///< Set if the store cannot keep any.
    bool must_warn = false;  ///< The store will lose them, and we have not said so.
};

}  // namespace wipecast::detail
