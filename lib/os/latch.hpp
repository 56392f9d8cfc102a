#pragma once

#include <atomic>

namespace wipecast::cli {

/// A flag that is raised once, and that `poll` can wait for.
class Latch {
public:
    Latch();
    ~Latch();
    Latch(const Latch&) = delete;
    Latch& operator=(const Latch&) = delete;
    Latch(Latch&&) = delete;
    Latch& operator=(Latch&&) = delete;

    /// Safe in a signal handler.
    void raise();
    [[nodiscard]] bool raised() const { return raised_; }
    /// Readable once it is raised.
    [[nodiscard]] int descriptor() const { return descriptor_; }

private:
    int descriptor_;
    std::atomic<bool> raised_ = false;
};

/// From the first call on, SIGINT and SIGTERM raise this latch instead of ending the process.
const Latch& catch_interruptions();

}  // namespace wipecast::cli
