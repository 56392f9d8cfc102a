#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "lib/os/descriptor.hpp"
#include "tools/cli/input/event_input.hpp"

namespace wipecast::cli {

/// A file of events that is known to be good from its first line to its last. Any number of them take bounded memory:
/// full blocks wait in the spool, an unlinked temporary file, so only a long list needs a writable disk.
class EventFile {
public:
    /// Reads `path`, which may be a pipe, once and to its end.
    /// Errors: InvalidInput, as `PATH: line N: cause`; Unavailable if the spool cannot be written.
    explicit EventFile(const std::string& path);

    /// The count may be 0: an empty file, or a header alone, is not an error.
    [[nodiscard]] std::uint64_t count() const { return count_; }

    /// Gives exactly the events that were checked, whatever has become of the file since. May be called again.
    void read(const InputSink& sink) const;

private:
    void add(const InputEvent& event);
    void spool_block();
    [[noreturn]] void fail(int cause) const;

    std::uint64_t count_ = 0;
    std::string block_;         ///< The newest events, each as an action byte, the entity, NUL, the key, NUL.
    detail::Descriptor spool_;  ///< The earlier events, in the same form.
    off_t spooled_bytes_ = 0;
    std::string directory_;  ///< Where the spool is.
};

}  // namespace wipecast::cli
