#pragma once

#include <memory>

#include <wipecast/broadcaster.hpp>

namespace wipecast {

struct NodeAccess {
    static const std::shared_ptr<detail::Node>& of(const Broadcaster& node) { return node.node_; }
    /// Has the process's last exit handler close it, as it does the shared nodes.
    static void close_at_exit(const Broadcaster& node);
};

}  // namespace wipecast
