#pragma once

#include <list>
#include <vector>

#include "tests/simulation/follower.hpp"

namespace wipecast::sim {

/// The part of the database whose writers only commit, and the processes that follow it. It holds every cache to the
/// promise from the commit, by raising the oldest version that a read may return.
class SourcedDatabase {
public:
    explicit SourcedDatabase(Stage& stage);

    /// The node serves every source.
    void follow(Node& node);
    /// `on_visible` is called when other sessions can see it.
    void commit(EntityId entity, KeyId key, Duration invisible_for, Step on_visible = nullptr);
    Claim sync(Node& node, EntitySet entities);
    /// The brokers have been given the guards.
    void on_guards_loaded();

    void change_table(EntityId entity, Duration unfed_for);
    /// Those of the nodes that are open.
    [[nodiscard]] std::vector<Follower*> followers();
    void heal();

private:
    void begin_to_hold();
    void wake_followers();
    void promise(const Rows& rows, EntitySet entities);

    Stage* stage_;
    std::deque<CommitLog> logs_;
    std::list<Follower> followers_;
    Rows visible_;
    Rows due_;  ///< What has been visible for lease + max-lag.
    bool guards_hold_ = false;
};

}  // namespace wipecast::sim
