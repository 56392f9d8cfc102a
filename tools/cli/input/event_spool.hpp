#pragma once

#include "tools/cli/input/event_input.hpp"

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

namespace wipecast::cli {

struct CloseFile {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using OwnedFile = std::unique_ptr<std::FILE, CloseFile>;

/// Keeps any number of events in bounded memory. Full blocks go to an unlinked temporary file, so a short list needs
/// no writable disk. Throws Unavailable if that file fails.
class EventSpool {
public:
    /// Not after a `replay`.
    void add(const InputEvent& event);

    [[nodiscard]] std::uint64_t count() const { return count_; }

    void replay(const InputSink& sink);

private:
    void create_file();
    void write_block();
    [[noreturn]] void fail(int cause) const;

    std::uint64_t count_ = 0;
    std::string block_;  ///< The newest events, each as an action byte, the entity, NUL, the key, NUL.
    std::string directory_;
    OwnedFile file_;  ///< The earlier blocks, each after its size.
    std::uint64_t blocks_in_file_ = 0;
};

}  // namespace wipecast::cli
