#pragma once

#include <memory>

#include <wipecast/broadcaster.hpp>

namespace wipecast {

struct NodeAccess {
    static const std::shared_ptr<detail::Node>& of(const Broadcaster& node) { return node.node_; }
};

}  // namespace wipecast
