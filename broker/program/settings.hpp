#pragma once

#include <functional>
#include <string>
#include <vector>

#include <wipecast/broker.hpp>

namespace wipecast::detail {

inline constexpr const char* default_http_address = "127.0.0.1:7572";

/// All that an operator can tell the program.
struct Config {
    BrokerOptions broker{.store = "wipecast.db"};
    std::string key_file{};
    std::string allow_file{};
    std::string http{};  ///< Empty if nothing was said.
    std::string http_token_file{};
    std::string http_hosts{};
    bool only_check = false;
    std::string file{};  ///< The configuration file, if there is one.
};

/// One value, which a flag, the environment or the configuration file may give.
struct Setting {
    std::string name{};
    std::string kind{};  ///< What the help calls its value; empty for a switch.
    std::string fallback{};
    std::string help{};
    std::function<void(Config&, const std::string& text)> set{};

    /// Throws InvalidInput, which begins with `source`.
    void apply(Config& config, const std::string& text, const std::string& source) const;
};

[[nodiscard]] const std::vector<Setting>& all_settings();

}  // namespace wipecast::detail
