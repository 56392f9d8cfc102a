#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tests/support/port.hpp"
#include "tests/support/process.hpp"

namespace wipecast::staleness {

/// How to run one kind of server, and its nodes.
struct Contestant {
    test::ReservedPort requests_port{};
    test::ReservedPort events_port{};
    std::string events_endpoint{};  ///< Redis serves both of a node's connections on the first port.
    test::Command server{};
    std::string node_program{};
    std::chrono::milliseconds node_setting{};  ///< See NodeSetup.
    std::vector<std::string> languages{};      ///< Of its first nodes, such as "python". The others are in C++.
};

/// Those whose packages are built.
[[nodiscard]] std::vector<std::string> built_languages();
/// Has the node's cache run in that language.
void host_in(const std::string& language, test::Command& node);
[[nodiscard]] std::string wipecast_node_program();
[[nodiscard]] std::string redis_bridge_program();

/// The store is `memory` unless `broker_flags` name another.
[[nodiscard]] Contestant wipecast_contestant(std::chrono::milliseconds lease,
                                             const std::vector<std::string>& broker_flags = {},
                                             std::chrono::milliseconds max_stale = {});

/// Its nodes ping as often as Wipecast's send a heartbeat.
[[nodiscard]] Contestant redis_contestant(std::chrono::milliseconds lease);

}  // namespace wipecast::staleness
