#pragma once

#include <string>
#include <vector>

#include <wipecast/broker.hpp>

#include "broker/program/settings.hpp"
#include "broker/runtime/driver.hpp"

// What can change while the broker runs: the allow-list and the guards. Each function writes to the log.
namespace wipecast::detail {

/// Throws InvalidInput.
[[nodiscard]] std::vector<AllowedKey> read_allow_list(const std::string& path);
void warn_of_patterns(const std::vector<Guard>& guards, const std::string& path);
void log_guards(const std::vector<Guard>& guards);

/// Reads both again. A file with a mistake changes nothing, and does not hold up the other.
void reload(BrokerDriver& broker, Config& config);

}  // namespace wipecast::detail
