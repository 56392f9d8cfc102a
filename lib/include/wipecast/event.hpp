#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace wipecast {

enum class Action : std::uint8_t { create, update, drop };

[[nodiscard]] std::string_view to_string(Action action);

/// Reads "create", "update" or "drop" in any letter case. Throws InvalidInput for anything else.
[[nodiscard]] Action parse_action(std::string_view text);

/// "Drop your copy of this key." It owns its strings, so a copy is safe to keep.
struct Event {
    std::string entity{};
    Action action = Action::update;
    std::string key{};
    std::uint64_t sequence = 0;  ///< Its place among the entity's events, from 1 in each history; 0 from `notify`.
    std::string origin{};        ///< The name of the node that announced it.
    bool own = false;            ///< This node announced it.
};

/// "Drop everything of this entity": events were missed, or somebody asked. A reset of `all` means every entity.
struct Reset {
    std::string entity{};
    std::string reason{};
};

/// The entities that reach every listener.
namespace built_in {
inline constexpr std::string_view all = "all";
inline constexpr std::string_view project_schema = "project_schema";
inline constexpr std::string_view project_data = "project_data";
inline constexpr std::string_view project_acl = "project_acl";
inline constexpr std::array<std::string_view, 4> entities{all, project_schema, project_data, project_acl};
}  // namespace built_in

[[nodiscard]] bool is_built_in(std::string_view entity);

}  // namespace wipecast
