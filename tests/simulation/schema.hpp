#pragma once

// The entities and keys of every simulated cluster. They are few, so that writers and readers keep meeting.

#include <algorithm>
#include <array>
#include <bitset>
#include <string>
#include <string_view>

#include <wipecast/event.hpp>

namespace wipecast::sim {

using EntityId = std::size_t;
using KeyId = std::size_t;

inline constexpr std::array<std::string_view, 8> entity_names{
    built_in::all, built_in::project_schema, built_in::project_data, built_in::project_acl, "user", "page", "cube",
    "cube_desc"};
inline constexpr std::array<std::string_view, 3> key_names{"a", "b", "c"};
inline constexpr std::size_t entity_count = entity_names.size();
inline constexpr std::size_t key_count = key_names.size();

/// No node's key may announce an entity that begins with this.
inline constexpr std::string_view forbidden = "forbidden";

inline constexpr EntityId all = 0;
inline constexpr EntityId user = 4;
inline constexpr EntityId page = 5;  ///< Each shows a user.
inline constexpr EntityId cube = 6;
/// Where there are sources.
inline constexpr std::array guarded_entities{user, page, cube};

using EntitySet = std::bitset<entity_count>;
inline constexpr EntitySet built_ins{0b1111};
inline constexpr EntitySet every_entity{0b11111111};

template <typename Item>
using PerEntity = std::array<Item, entity_count>;

constexpr KeyId user_shown_on(KeyId page_key) { return (page_key + 1) % key_count; }
inline std::string name_of(EntityId entity) { return std::string(entity_names.at(entity)); }
inline EntityId id_of(std::string_view entity) {
    return std::ranges::find(entity_names, entity) - entity_names.begin();
}

}  // namespace wipecast::sim
