#pragma once

#include <optional>

#include "tools/cli/input/text_reader.hpp"

namespace wipecast::cli {

/// Reads on until `line` is a table's header or first event, and returns the separator; or nothing, if there is no row.
/// Only a header shows that the lines above it were titles: with none they may be broken events, and are rejected.
[[nodiscard]] std::optional<char> find_first_row(TextReader& text, Line& line);

}  // namespace wipecast::cli
