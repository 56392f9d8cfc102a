#pragma once

#include <memory>
#include <vector>

#include "tests/simulation/group_broker.hpp"
#include "tests/simulation/lone_broker.hpp"
#include "tests/simulation/sourced_database.hpp"

namespace wipecast::sim {

/// The brokers and their nodes. Running it checks the promises after every step, and throws Violation.
class Cluster {
public:
    Cluster(World& world, Mix mix);

    Node& join(Role role = Role::ordinary, const std::string& durable_name = {});
    void run_for(Duration length);
    /// False if `limit` passed first.
    bool run_until(const std::function<bool()>& done, Duration limit);
    /// Starts no more trouble, and returns when that under way will be over.
    Time heal();

    [[nodiscard]] Stage& stage() { return stage_; }
    [[nodiscard]] SourcedDatabase& sourced() { return sourced_; }
    /// Null if there are several.
    [[nodiscard]] LoneBroker* lone_broker() { return lone_.get(); }
    /// Empty if there is only one.
    [[nodiscard]] const Group& group() { return group_; }
    /// Null while no broker serves.
    [[nodiscard]] Broker* leader();
    /// The longest that a node takes to try every broker.
    [[nodiscard]] Duration round_of_dials() const { return 3s * static_cast<int>(stage_.mix.brokers); }
    /// Since when the broker has had no trouble that a sheltered node could still feel.
    [[nodiscard]] Time calm_from(const Broker& broker) const;
    /// Those that have neither crashed nor begun to close.
    [[nodiscard]] std::vector<Node*> open_nodes();

private:
    void check();
    void check_laggards();
    void check_sheltered_node();
    /// By then one broker must lead, and go on leading.
    [[nodiscard]] Time group_calm_from() const;

    Stage stage_;
    std::unique_ptr<LoneBroker> lone_;
    Group group_;
    std::vector<std::unique_ptr<Node>> nodes_;  ///< Dead ones too, since steps and frames may still name them.
    SourcedDatabase sourced_{stage_};
    Node* sheltered_ = nullptr;
    Position timed_through_ = 0;
    Time laggards_due_{};
};

}  // namespace wipecast::sim
