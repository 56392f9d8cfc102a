// The shared nodes, and how they end with the process.
//
// The first use registers an exit handler, which lets go of the nodes where a static object made then would be
// destroyed. So their listeners stop before the older globals go. The last handler of all closes what is left: nodes
// that the program still holds, and those that later destructors made.

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <wipecast/broadcaster.hpp>

#include "lib/os/per_process.hpp"
#include "node/api/node_access.hpp"
#include "node/runtime/node.hpp"

namespace wipecast {
namespace {

struct SharedNode {
    std::pair<std::string, std::string> key;  ///< The broker and the name.
    std::weak_ptr<detail::Node> node;
    std::weak_ptr<Broadcaster> handle;
    std::shared_ptr<Broadcaster> kept;  ///< Null once it is found closed, or the exit has let go of it.

    [[nodiscard]] bool closing() const {
        const std::shared_ptr<detail::Node> alive = node.lock();
        return !alive || alive->closing();
    }
};

/// Never destroyed, since any destructor may use it.
struct SharedNodes {
    std::atomic<bool> exiting = false;

    std::mutex mutex;  ///< Guards the rest.
    std::vector<SharedNode> nodes;
    pid_t exiting_thread = 0;  ///< Set when the last handler runs.

    static SharedNodes& here() { return detail::per_process<SharedNodes>(); }
};

void let_go_of_shared_nodes() {
    SharedNodes& shared = SharedNodes::here();
    std::vector<std::shared_ptr<Broadcaster>> released;  // Dropping these waits, so they outlast the lock.
    const std::lock_guard lock(shared.mutex);
    shared.exiting = true;
    released.reserve(shared.nodes.size());
    for (SharedNode& entry : shared.nodes) released.push_back(std::move(entry.kept));
}

// With the lowest priority, this follows the exit handlers and the destructors of the program's globals.
[[gnu::destructor(101)]] void close_shared_nodes() {
    SharedNodes& shared = SharedNodes::here();
    std::unique_lock lock(shared.mutex);
    shared.exiting = true;
    shared.exiting_thread = gettid();
    std::vector<std::shared_ptr<detail::Node>> nodes;
    for (const SharedNode& entry : shared.nodes) {
        if (auto node = entry.node.lock()) nodes.push_back(std::move(node));
    }
    lock.unlock();
    for (const auto& node : nodes) node->begin_last_exit();
    for (const auto& node : nodes) node->finish_last_exit();
}

/// Sees to it that a node made now is closed. Called under the lock.
void register_exit_handlers(const SharedNodes& shared) {
    static std::atomic<bool> registered = false;
    // A library's destructor, or a handler of quick_exit, may run after the last of ours.
    const bool too_late = shared.exiting_thread != 0;
    if (registered.exchange(true) && !too_late) return;
    if (std::atexit(too_late ? close_shared_nodes : let_go_of_shared_nodes) != 0 ||
        std::at_quick_exit(close_shared_nodes) != 0) {
        registered = false;  // The next node tries again.
    }
}

/// `options` for a node that outlives the globals which the callbacks may use.
Options without_callbacks(Options options) {
    options.on_failure = nullptr;
    options.on_freshness = nullptr;
    options.on_diagnostic = nullptr;
    options.durable = false;  // It only announces, and must not wait for the name.
    return options;
}

}  // namespace

void NodeAccess::close_at_exit(const Broadcaster& node) {
    SharedNodes& shared = SharedNodes::here();
    const std::lock_guard lock(shared.mutex);
    std::erase_if(shared.nodes, [](const SharedNode& entry) { return entry.node.expired(); });
    shared.nodes.push_back({.node = node.node_});
    register_exit_handlers(shared);
}

std::shared_ptr<Broadcaster> Broadcaster::instance(const Options& options) {
    SharedNodes& shared = SharedNodes::here();
    const std::pair key(options.broker, options.name);
    // Dropping a node waits for its listeners, so these outlast the lock.
    std::vector<std::shared_ptr<Broadcaster>> closed;
    std::shared_ptr<Broadcaster> found;
    const std::lock_guard lock(shared.mutex);
    std::erase_if(shared.nodes, [](const SharedNode& entry) { return entry.node.expired(); });
    for (SharedNode& entry : shared.nodes) {
        if (!shared.exiting && entry.kept && entry.closing()) closed.push_back(std::move(entry.kept));
    }
    // A thread that never stops announcing must not keep the exit busy with one new node after another.
    const bool may_replace = shared.exiting_thread == 0 || shared.exiting_thread == gettid();
    for (auto entry = shared.nodes.rbegin(); entry != shared.nodes.rend() && !found; ++entry) {
        if (entry->key == key && (!may_replace || !entry->closing())) found = entry->handle.lock();
    }
    if (found) return found;

    const auto end = [](Broadcaster* broadcaster) {
        // A listener that is still running may use it.
        if (SharedNodes::here().exiting && !broadcaster->node_->close_at_exit()) return;
        std::default_delete<Broadcaster>()(broadcaster);
    };
    found.reset(std::make_unique<Broadcaster>(options).release(), end);
    found->node_->set_successor([late = without_callbacks(options)] { return instance(late)->node_; });
    shared.nodes.push_back({.key = key, .node = found->node_, .handle = found, .kept = found});
    if (may_replace) register_exit_handlers(shared);
    return found;
}

}  // namespace wipecast
