#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include <wipecast/event.hpp>

namespace wipecast::cli {

/// An event to announce. Its entity and key are within the limits.
struct InputEvent {
    std::string entity;
    Action action;
    std::string key;
};

/// Takes each event in the order of the input. Whatever it throws ends the reading and reaches the caller unchanged.
using InputSink = std::function<void(const InputEvent&)>;

/// Puts the next bytes at the start of its argument and returns how many: at least one, or 0 at the end.
using ByteSource = std::function<std::size_t(std::span<char>)>;

/// The source waits only while there is nothing to give, and throws InvalidInput if `descriptor` cannot be read.
[[nodiscard]] ByteSource descriptor_source(int descriptor);

/// Finds the format from the content, and gives each event as soon as it is whole, in bounded memory. The formats are
/// in docs/event-files.md.
/// Errors: InvalidInput, as `line N: cause`, after every event before the fault has been given.
void parse_events(ByteSource source, const InputSink& sink);

/// Parses `descriptor` to its end, and leaves it open.
inline void read_event_stream(int descriptor, const InputSink& sink) {
    parse_events(descriptor_source(descriptor), sink);
}

}  // namespace wipecast::cli
