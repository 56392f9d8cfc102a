#pragma once

// The flags that `listen`, `forward` and `purge` share. Each stores into its argument, which must outlive it.

#include <string>

#include <wipecast/text.hpp>

#include "tools/cli/commands/command.hpp"
#include "tools/cli/listen/http_client.hpp"
#include "tools/cli/listen/listening.hpp"

namespace wipecast::cli {

[[nodiscard]] inline Flag durable_flag(ListenSettings& settings) {
    return switch_flag("--durable", "Have the broker remember this node by its --name, and resume after a stop",
                       settings.durable);
}

[[nodiscard]] inline Flag collapse_flag(ListenSettings& settings) {
    const std::string usual = settings.collapse_after == 0 ? "never" : std::to_string(settings.collapse_after);
    return count_flag("--collapse-after", "With more events waiting, reset instead (default " + usual + ")",
                      settings.collapse_after);
}

[[nodiscard]] inline Flag credentials_flag(std::string& file) {
    return text_flag("--credentials-file", "FILE", "Holds USER:PASSWORD; or put that in WIPECAST_FORWARD_CREDENTIALS",
                     file);
}

[[nodiscard]] inline Flag ca_file_flag(HttpSettings& http) {
    return text_flag("--ca-file", "FILE", "For HTTPS, trust only the certificates in this PEM file", http.ca_file);
}

[[nodiscard]] inline Flag request_timeout_flag(HttpSettings& http) {
    Flag flag = timeout_flag(http.timeout);
    flag.help = "Fail a request that takes longer (default " + format_duration(http.timeout) + ")";
    return flag;
}

}  // namespace wipecast::cli
