#pragma once

#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

#include "lib/os/descriptor.hpp"

namespace wipecast::detail {

/// A flag that is raised once, and that `poll` can wait for.
class Latch {
public:
    Latch() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
        if (!event_) throw std::system_error(errno, std::generic_category(), "cannot make an event descriptor");
    }

    /// Safe in a signal handler.
    void raise() {
        if (!raised_.exchange(true)) eventfd_write(event_.number(), 1);
    }
    [[nodiscard]] bool raised() const { return raised_; }
    /// The descriptor is readable once the latch is raised.
    [[nodiscard]] int descriptor() const { return event_.number(); }

private:
    Descriptor event_;
    std::atomic<bool> raised_ = false;
};

}  // namespace wipecast::detail
