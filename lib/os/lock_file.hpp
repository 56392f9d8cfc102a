#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "lib/os/descriptor.hpp"

namespace wipecast::detail {

/// Locks the file PATH.lock for as long as the result is kept. The result is empty if somebody else has the lock.
/// Throws std::system_error for any other cause.
[[nodiscard]] inline Descriptor lock_beside(const std::string& path) {
    Descriptor lock(::open((path + ".lock").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (lock && ::flock(lock.number(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (lock && errno == EWOULDBLOCK) return Descriptor();
    throw std::system_error(errno, std::generic_category());
}

}  // namespace wipecast::detail
