#pragma once

#include <chrono>
#include <memory>

#include <wipecast/broadcaster.hpp>
#include <wipecast/options.hpp>

namespace wipecast::testing {

struct ClusterOptions {
    /// How long a node that is cut off stays fresh, and so how long a receipt waits for it.
    std::chrono::milliseconds lease{1000};
};

/// A real broker and real nodes inside this process, for unit tests. It uses no port or file, and clusters share
/// nothing. Receipts settle from the start, where a new broker would wait for one lease.
/// Threads: every member is safe from any thread, but not from inside a listener.
class Cluster {
public:
    /// Errors: InvalidInput for a lease that a broker does not allow.
    explicit Cluster(const ClusterOptions& options = {});
    /// Closes the nodes that `join` made, without waiting for their outboxes.
    ~Cluster();
    Cluster(const Cluster&) = delete;
    Cluster& operator=(const Cluster&) = delete;
    Cluster(Cluster&&) = delete;
    Cluster& operator=(Cluster&&) = delete;

    /// Makes a node that has reached the broker, so a cache or subscription on it is fresh as soon as it is made.
    /// The node lives as long as the cluster. Errors: InvalidInput for a bad option.
    Broadcaster& join(const Options& options = {});
    /// `base` with the addresses, keys and context of this cluster, for code that makes its own node.
    [[nodiscard]] Options options(Options base = {}) const;

    /// From now on the node loses all that it sends and is sent, as when a network fails. It stays fresh until its
    /// lease runs out, and its announcements wait in its outbox. Errors: UsageError if it is not of this cluster.
    void cut_off(Broadcaster& node);
    /// Ends that, and waits until the node is fresh, unless it is closed.
    /// Errors: as for `cut_off`; Unavailable if it is not fresh after 30 s, as when one of its listeners is stuck.
    void reconnect(Broadcaster& node);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace wipecast::testing
