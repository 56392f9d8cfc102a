#pragma once

#include <string>
#include <string_view>

namespace wipecast::detail {

/// UTF-8 with \n between lines, from UTF-8 or UTF-16 with or without a byte-order mark, and any line ends. Blanks at
/// the end of a line are dropped. Throws InvalidInput.
[[nodiscard]] std::string clean_text(std::string_view bytes);

/// The clean text of a small file. Throws InvalidInput, naming the file and the cause.
[[nodiscard]] std::string read_text_file(const std::string& path);

}  // namespace wipecast::detail
