#pragma once

#include <cstddef>
#include <string_view>

namespace wipecast {

namespace limits {
inline constexpr std::size_t max_entity_bytes = 255;
inline constexpr std::size_t max_key_bytes = 8192;
inline constexpr std::size_t max_name_bytes = 255;
inline constexpr std::size_t max_frame_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_entities_per_node = 4096;
inline constexpr std::size_t max_entities_per_broker = 65536;
inline constexpr std::size_t max_durable_nodes = 256;
inline constexpr std::size_t max_entities_per_durable_node = 256;
}  // namespace limits

/// Throws InvalidInput unless `entity` is 1 to 255 bytes of UTF-8 without control characters.
void check_entity(std::string_view entity);

/// Throws InvalidInput unless `key` is 0 to 8,192 bytes of UTF-8 without NUL.
void check_key(std::string_view key);

}  // namespace wipecast
