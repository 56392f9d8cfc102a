#pragma once

#include <unistd.h>

#include <array>
#include <string>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

/// This machine's name, fit to travel.
[[nodiscard]] inline std::string host_name() {
    std::array<char, 128> buffer{};
    gethostname(buffer.data(), buffer.size() - 1);
    return fit_text(buffer.data(), buffer.size());
}

}  // namespace wipecast::detail
