#pragma once

#include <wipecast/event.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace wipecast::cli {

/// An event to announce. Its entity and key are within the limits.
struct InputEvent {
    std::string entity;
    Action action;
    std::string key;
};

/// Takes each event in the order of the input. Whatever it throws ends the reading and reaches the caller unchanged.
using InputSink = std::function<void(const InputEvent&)>;

class EventSpool;

/// A file of events that is known to be good from its first line to its last. The formats are in docs/event-files.md.
class EventFile {
public:
    /// Reads `path`, which may be a pipe, once and to its end, and keeps its events in an unlinked temporary file.
    /// Errors: InvalidInput, as `PATH: line N: cause`; Unavailable if the temporary file cannot be written.
    explicit EventFile(const std::string& path);
    EventFile(EventFile&& other) noexcept;
    EventFile& operator=(EventFile&& other) noexcept;
    EventFile(const EventFile&) = delete;
    EventFile& operator=(const EventFile&) = delete;
    ~EventFile();

    /// May be 0: an empty file, or a header alone, is not an error.
    [[nodiscard]] std::uint64_t count() const;

    /// Gives exactly the events that were checked, whatever has become of the file since. May be called again.
    void read(const InputSink& sink);

private:
    std::unique_ptr<EventSpool> spool_;
};

/// Reads `descriptor` to its end, and gives each event as soon as its line is whole. Leaves the descriptor open.
/// Errors: InvalidInput, as `line N: cause`, after every event before that line has been given.
void read_event_stream(int descriptor, const InputSink& sink);

}  // namespace wipecast::cli
