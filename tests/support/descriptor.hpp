#pragma once

#include <cerrno>
#include <system_error>

#include "lib/os/descriptor.hpp"

namespace wipecast::test {

using detail::Descriptor;

/// Returns `result`, or throws errno if it is negative.
inline int checked(int result, const char* call) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), call);
    return result;
}

}  // namespace wipecast::test
