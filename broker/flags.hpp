#pragma once

#include <optional>

#include <wipecast/broker.hpp>

namespace wipecast::detail {

/// The options that the flags and the environment give; empty if --help or --version was all that was asked, and has
/// been printed. Throws InvalidInput.
[[nodiscard]] std::optional<BrokerOptions> read_flags(int argc, char** argv);

}  // namespace wipecast::detail
