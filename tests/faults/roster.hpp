#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <wipecast/wipecast.hpp>

#include "tests/support/wait.hpp"

namespace wipecast::test {

/// Asks a broker how it sees its nodes.
class Roster {
public:
    explicit Roster(const std::string& broker) : client_({.broker = broker, .name = "roster"}) {}

    /// A node that is not listed has an empty name.
    [[nodiscard]] NodeStatus node(std::string_view name) const {
        const Status status = client_.status(patience);
        const auto found = std::ranges::find(status.nodes, name, &NodeStatus::name);
        return found == status.nodes.end() ? NodeStatus{} : *found;
    }

    [[nodiscard]] bool caught_up(std::string_view name) const {
        const NodeStatus status = node(name);
        return status.fresh && status.lag_events == 0;
    }

    [[nodiscard]] bool lost(std::string_view name) const {
        const Status status = client_.status(patience);
        return std::ranges::find(status.lost, name, &LostNode::name) != status.lost.end();
    }

private:
    Broadcaster client_;
};

}  // namespace wipecast::test
