#pragma once

#include <string>

namespace wipecast::cli {

/// The server of `forward`.
struct HttpTarget {
    std::string url{};          ///< Without credentials or a final slash, so it is fit for a log.
    std::string credentials{};  ///< "USER:PASSWORD", or empty.
};

/// Takes the credentials from the file if one is named, else from the URL, else from WIPECAST_FORWARD_CREDENTIALS.
/// Errors: InvalidInput, which never repeats an argument, since any of them may hold a password.
[[nodiscard]] HttpTarget read_http_target(const std::string& url, const std::string& credentials_file);

/// The same credentials, for a command whose URLs hold none.
[[nodiscard]] std::string read_credentials(const std::string& credentials_file);

/// Errors: InvalidInput, naming `flag`, unless `origin` is a scheme, a host and perhaps a port.
void check_http_origin(const std::string& origin, const std::string& flag);

}  // namespace wipecast::cli
