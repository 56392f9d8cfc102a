#pragma once

#include <unordered_map>

#include "watcher.hpp"

namespace wipecast::js {

struct Lookup {
    Owned<wipecast_lookup, wipecast_lookup_free> handle;
    std::size_t keys = 0;
};

/// What JavaScript has of a node. Its caches share it, so the watcher always frees the node last.
/// Lookups and listeners go by their tags, and are freed by a call, or else with the node.
struct Node {
    Node() = default;
    ~Node() {
        lookups.clear();
        listeners.clear();
        if (watcher) watcher->stop();
    }
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    Node(Node&&) = delete;
    Node& operator=(Node&&) = delete;

    wipecast_node* handle = nullptr;
    std::shared_ptr<Watcher> watcher;
    std::unordered_map<wipecast_tag, Lookup> lookups;
    std::unordered_map<wipecast_tag, Owned<wipecast_listener, wipecast_listener_free>> listeners;
};

/// The node that is a call's first argument.
inline Node& node_of(const Call& call) { return *call.external<std::shared_ptr<Node>>(0); }

}  // namespace wipecast::js
