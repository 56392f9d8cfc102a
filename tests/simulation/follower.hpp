#pragma once

#include <deque>
#include <optional>

#include "tests/simulation/commit_log.hpp"
#include "tests/simulation/node.hpp"
#include "tools/sources/follow/transactions.hpp"

namespace wipecast::sim {

/// Stands in for the I/O of `wipecast follow`: it reads a CommitLog into that command's real Transactions, and uses a
/// node's real sources as any program would.
class Follower {
public:
    Follower(Stage& stage, Node& node, const CommitLog& log);

    /// There is more in the log, or a commit has become visible.
    void wake();
    /// It loses its place in the log, and begins again from the end after `downtime`.
    void lose_slot(Duration downtime);
    void stall(Duration length) { stalled_until_ = stage_->world.now() + length; }
    [[nodiscard]] Node& node() const { return *node_; }

private:
    struct Marker {
        Mark mark{};
        std::size_t position = 0;
        Time taken{};
    };
    struct Table {
        std::uint64_t fingerprint = 0;
        bool covered = false;
        std::optional<std::size_t> ready_after{};  ///< It is covered once the commits before this are visible.
    };

    void turn();
    void make_slot();
    void stream(std::size_t position);
    [[nodiscard]] sources::Snapshot snapshot() const;
    void announce_visible();
    void check_tables();
    void set_coverage(EntityId entity, const char* trouble);

    Stage* stage_;
    Node* node_;
    const CommitLog* log_;
    bool turn_due_ = false;
    Time stalled_until_{};
    std::optional<std::size_t> position_;  ///< Nothing while it has no slot.
    std::optional<sources::Transactions> transactions_;
    std::deque<Marker> markers_;
    std::optional<Time> vouched_;  ///< When it took the last mark that it answered.
    PerEntity<Table> tables_{};
};

}  // namespace wipecast::sim
