#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <string>

#include <wipecast/error.hpp>

namespace wipecast::trial {

/// Things that a test cannot do to its own process, by name. Each passes if the process then exits with 0.
using Trials = std::map<std::string, void (*)()>;

[[nodiscard]] Trials exits();
[[nodiscard]] Trials forks();
[[nodiscard]] Trials shortages();

/// From the command line. They are plain, so that any destructor may read them.
inline const char* place = "";  ///< The broker's address.
inline const char* name = "";
inline std::chrono::milliseconds drain_timeout{};

inline void expect(bool holds, const char* claim) {
    if (holds) return;
    dprintf(STDERR_FILENO, "not so: %s\n", claim);
    _exit(1);
}

template <typename Action>
[[nodiscard]] bool is_unavailable(const Action& action) {
    try {
        action();
    } catch (const Unavailable&) {
        return true;
    }
    return false;
}

}  // namespace wipecast::trial
