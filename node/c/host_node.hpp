#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include <wipecast/broadcaster.hpp>

#include "node/c/calls.hpp"
#include "node/c/waiting_thread.hpp"
#include "node/runtime/node.hpp"

namespace wipecast::detail {

/// A node whose callbacks, and whose waits on request, end as notices in its queue. Safe from any thread.
class HostNode {
public:
    /// Its last owner closes it, except in a forked child, which keeps it for ever.
    [[nodiscard]] static std::shared_ptr<HostNode> make(Options options);
    ~HostNode();
    HostNode(const HostNode&) = delete;
    HostNode& operator=(const HostNode&) = delete;

    [[nodiscard]] Broadcaster& broadcaster() { return broadcaster_; }
    [[nodiscard]] const std::shared_ptr<Node>& node() const { return node_; }
    [[nodiscard]] const std::shared_ptr<Queue>& queue() const { return queue_; }
    [[nodiscard]] const std::shared_ptr<Calls>& calls() const { return calls_; }

    std::size_t close(Millis timeout);
    void begin_close(Millis timeout);
    /// Throws Unavailable unless the node becomes fresh.
    void wait_fresh(Millis timeout);
    void on_fresh(Millis timeout, wipecast_tag tag);
    void notify(Event event, bool with_static, std::uint64_t inside, wipecast_tag tag);

private:
    /// Posts the one notice of the close, for whichever thread comes first.
    struct Closing {
        Notices notice = make_notice({.kind = WIPECAST_NOTICE_CLOSED});
        std::atomic<bool> told = false;

        std::size_t finish(Node& node, Queue& queue, Millis timeout);
    };

    explicit HostNode(Options options);
    void end_delivery(Millis timeout);

    std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
    std::shared_ptr<Calls> calls_ = std::make_shared<Calls>(queue_);
    std::shared_ptr<Closing> closing_ = std::make_shared<Closing>();
    // Apart, since a notification waits for listeners, and those may take any time.
    std::shared_ptr<WaitingThread> for_freshness_ = std::make_shared<WaitingThread>();
    std::shared_ptr<WaitingThread> for_listeners_ = std::make_shared<WaitingThread>();
    Broadcaster broadcaster_;
    std::shared_ptr<Node> node_;
};

}  // namespace wipecast::detail
