#pragma once

#include <string>
#include <string_view>

namespace wipecast::detail {

/// All of a small file, through TextDecoder. Throws InvalidInput with the cause alone, since what was given as the
/// path may be a secret.
[[nodiscard]] std::string decode_file(const std::string& path);

/// Ends each line with \n, whatever ended it, and drops the blanks before that.
[[nodiscard]] std::string clean_lines(std::string_view text);

/// The clean lines of a small file. Throws InvalidInput, naming the file and the cause.
[[nodiscard]] std::string read_text_file(const std::string& path);

}  // namespace wipecast::detail
