#pragma once

#include <string>

#include <wipecast/code.hpp>

namespace wipecast::detail {

/// Why something waits or has failed: a code for programs, and a line for people.
struct Reason {
    Code code = Code::none;
    std::string text{};

    [[nodiscard]] bool empty() const { return code == Code::none; }
};

}  // namespace wipecast::detail
