#pragma once

// A frame on the events channel is a topic, which ends in NUL, and then a message.

#include <cstdint>
#include <string>
#include <string_view>

namespace wipecast::detail::topic {

/// A prefix of every entity's topic.
inline constexpr std::string_view every_entity = "E";
inline constexpr std::string_view pulse{"P\0", 2};
/// Begins a probe: a topic that the broker echoes, showing that the subscriptions before it are in force.
/// No UTF-8 text holds this byte, so probes go out last when ZeroMQ resends a socket's subscriptions in byte order.
inline constexpr char probe_mark = '\xFF';

/// ZeroMQ matches by prefix; the NUL keeps `cube` from matching `cube_desc`.
inline std::string of_entity(std::string_view entity) { return std::string(every_entity).append(entity) + '\0'; }

inline std::string of_probe(std::uint64_t node_id, std::uint64_t number) {
    return probe_mark + std::to_string(node_id) + '.' + std::to_string(number) + '\0';
}

/// What follows the topic; empty if the frame has none.
inline std::string_view payload(std::string_view frame) {
    const std::size_t end = frame.find('\0');
    return end == std::string_view::npos ? std::string_view{} : frame.substr(end + 1);
}

}  // namespace wipecast::detail::topic
