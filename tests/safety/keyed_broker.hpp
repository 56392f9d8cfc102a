#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <wipecast/keys.hpp>
#include <wipecast/options.hpp>

#include "tests/support/broker_process.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {

struct ListEntry {
    std::string name{};
    std::string role{};
    std::string entities{};  ///< A TOML array, if they are limited.
};

/// A broker process with keys. Each name has a key pair, made on first use and kept in NAME.key and NAME.pub.
class KeyedBroker {
public:
    explicit KeyedBroker(std::initializer_list<ListEntry> allowed);

    [[nodiscard]] const KeyPair& keys(const std::string& name);
    [[nodiscard]] Options options(const std::string& name);
    [[nodiscard]] std::string file(const std::string& name) const { return directory_.file(name); }
    [[nodiscard]] std::string list_of(const std::vector<ListEntry>& allowed);
    /// Replaces the list's file, sends SIGHUP, and returns the line of the log that answers it.
    std::string reload(const std::string& list);

    [[nodiscard]] BrokerProcess& broker() { return *broker_; }

private:
    TempDirectory directory_;
    std::map<std::string, KeyPair> keys_;
    std::optional<BrokerProcess> broker_;
};

}  // namespace wipecast::test
