#pragma once

#include <string>
#include <string_view>

namespace wipecast::detail {

[[nodiscard]] bool is_curve_key(std::string_view text);

/// Throws InvalidInput, which says `what` and not the key, unless it is one.
void check_curve_key(std::string_view text, const std::string& what);

/// `secret_key` has been checked.
[[nodiscard]] std::string public_key_of(const std::string& secret_key);

/// The key in the text of a key file; `kind` is "secret" or "public". Throws InvalidInput.
[[nodiscard]] std::string parse_key_file(std::string_view text, std::string_view kind);

}  // namespace wipecast::detail
