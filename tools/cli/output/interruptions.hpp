#pragma once

#include <cerrno>
#include <csignal>

#include "lib/os/latch.hpp"

namespace wipecast::cli {

/// From the first call on, SIGINT and SIGTERM raise this latch instead of ending the process.
inline const detail::Latch& catch_interruptions() {
    static detail::Latch latch;
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) {
        const int saved = errno;
        latch.raise();
        errno = saved;
    };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    return latch;
}

}  // namespace wipecast::cli
