#pragma once

#include <memory>
#include <vector>

#include "tests/simulation/broker.hpp"
#include "tests/simulation/node.hpp"

namespace wipecast::sim {

/// A broker and its nodes. Running it checks the promises after every step, and throws Violation.
class Cluster {
public:
    Cluster(World& world, Mix mix) : stage_{.world = world, .mix = std::move(mix)}, broker_(stage_) {}

    Node& join(Role role = Role::ordinary);
    void run_for(Duration length);
    /// False if `limit` passed first.
    bool run_until(const std::function<bool()>& done, Duration limit);
    /// Starts no more trouble, and returns when that under way will be over.
    Time heal();

    [[nodiscard]] Stage& stage() { return stage_; }
    [[nodiscard]] Broker& broker() { return broker_; }
    /// Those that have neither crashed nor begun to close.
    [[nodiscard]] std::vector<Node*> open_nodes();

private:
    void check();
    void check_sheltered_node();

    Stage stage_;
    Broker broker_;
    std::vector<std::unique_ptr<Node>> nodes_;  ///< Dead ones too, since steps and frames may still name them.
    Node* sheltered_ = nullptr;
    Position timed_through_ = 0;
};

}  // namespace wipecast::sim
