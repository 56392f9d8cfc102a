#pragma once

#include <string>

// CURVE keys. In memory each is 40 characters of Z85 text. No error message holds a secret key.
namespace wipecast {

struct KeyPair {
    std::string public_key{};
    std::string secret_key{};
};

[[nodiscard]] KeyPair make_key_pair();

/// Writes `stem`.key, which only its owner may read, and `stem`.pub. Errors: InvalidInput if either exists, and
/// Unavailable if either cannot be written; then neither is made.
void write_key_files(const KeyPair& keys, const std::string& stem);

/// Reads a .key file. Errors: InvalidInput, naming the file and the cause.
[[nodiscard]] std::string read_secret_key(const std::string& path);

/// Reads a .pub file. Errors: the same.
[[nodiscard]] std::string read_public_key(const std::string& path);

}  // namespace wipecast
