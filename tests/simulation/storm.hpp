#pragma once

#include "tests/simulation/cluster.hpp"

namespace wipecast::sim {

/// Starts nodes, and throws at them the writes, reads and faults of the cluster's mix, all at random.
class Storm {
public:
    explicit Storm(Cluster& cluster);
    /// Leaves the broker with its guards, and each source with its processes.
    void stop();

private:
    /// A durable name, and the processes that have been started under it.
    struct Edge {
        std::string name{};
        bool sheltered = false;
        EntitySet wanted{};  ///< All that any of them has listened to.
        std::vector<Node*> processes{};
    };

    void repeat(Duration mean_gap, void (Storm::*action)());
    /// Runs `action` on the node when it is not paused, unless it has crashed or the storm is over by then.
    void as_application(Node& node, Duration delay, Step action);

    void start_node(std::size_t slot);
    void replace_node(std::size_t slot);
    void register_something(Node& node);
    [[nodiscard]] Write some_write();
    [[nodiscard]] Duration some_length() { return random_->up_to(mix_->lease() * random_->one_of({1, 2, 6}) / 2); }
    // Among several brokers, these two often outlast a term.
    [[nodiscard]] Duration some_outage();
    [[nodiscard]] Duration some_downtime();

    void write();
    void commit();
    void run_bulk_job();
    void fault_at_source();
    void load_guards();
    [[nodiscard]] bool follows(std::size_t slot) const { return slot + mix_->followers >= slots_.size(); }
    void read();
    void fault();
    void fault_at_broker(Fault fault, Broker& broker);
    void fault_at_lone_broker(Fault fault, LoneBroker& broker);
    void fault_in_group(Fault fault);
    void hide_from_some_nodes(const Broker& broker, Duration length);
    void split_cluster(GroupBroker& broker);
    void crash_with_frames_in_flight(Broker& broker);
    void fault_on_link(Fault fault, Node& node);
    void fault_at_node(Fault fault, std::size_t slot);

    // These are in storm_durable.cpp.
    void start_durables();
    void stop_durables();
    Node& start_durable(Edge& edge);
    void listen(Edge& edge, Node& node, EntitySet entities);
    [[nodiscard]] EntitySet some_entities();
    void fault_at_durable();
    void narrow(Node& node);
    void end_durable(Edge& edge, Node& node);
    void forget(const std::string& name);
    void forget_until_gone(const std::string& name);
    void look_at_status();

    Cluster* cluster_;
    World* world_;
    Random* random_;
    const Mix* mix_;
    std::vector<Node*> slots_;  ///< The latest node in each. One that has closed still reads its caches.
    std::vector<Edge> edges_;
    Node* operator_ = nullptr;
    std::uint64_t last_query_ = 0;
    bool stopped_ = false;
};

}  // namespace wipecast::sim
