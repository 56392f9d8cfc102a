#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <wipecast/code.hpp>

namespace wipecast {

/// Something that an operator may want in a log. Wipecast itself prints nothing.
struct Diagnostic {
    enum class Level : std::uint8_t { info, warning, error };
    Level level = Level::info;
    std::string message{};  ///< One line, safe to print.
    Code code = Code::none;
};

using DiagnosticHandler = std::function<void(const Diagnostic&)>;

}  // namespace wipecast
