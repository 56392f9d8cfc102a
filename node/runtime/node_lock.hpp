#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "lib/os/fork_guard.hpp"
#include "node/core/chunk_outcome.hpp"
#include "node/runtime/completer.hpp"

namespace wipecast::detail {

/// A node's one lock and what its threads wait on. Tickets keep it after the node has gone.
struct NodeLock {
    /// Guards the core, the sockets, the listener map and every outcome. Never held while a user's code runs.
    std::mutex mutex;
    std::condition_variable accepted;  ///< A ticket left the outbox.
    std::condition_variable settled;   ///< A ticket became final.
    std::condition_variable changed;   ///< The session, a subscription, freshness, a query or a call changed.
    Reason not_connected;              ///< Why there is no session; empty if there is one.
    Reason stall;                      ///< Why the broker accepts nothing, if it has said so.
    std::atomic<std::thread::id> dispatch_thread;
    ForkGuard fork;
    const std::shared_ptr<Completer> completer = std::make_shared<Completer>();

    [[nodiscard]] const Reason& why_unaccepted() const { return not_connected.empty() ? stall : not_connected; }
    [[nodiscard]] bool inside_listener() const { return dispatch_thread.load() == std::this_thread::get_id(); }
};

/// The outcome of a chunk, with the lock under which its tickets read it and wait.
struct TicketState : ChunkOutcome {
    explicit TicketState(std::shared_ptr<NodeLock> lock) : node_lock(std::move(lock)) {}
    std::shared_ptr<NodeLock> node_lock;
};

}  // namespace wipecast::detail
