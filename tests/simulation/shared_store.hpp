#pragma once

#include <optional>

#include "broker/core/leadership.hpp"
#include "tests/simulation/store.hpp"

namespace wipecast::sim {

/// One `take` of one process.
struct Holder {
    std::uint64_t process = 0;
    std::uint64_t take = 0;
    bool operator==(const Holder&) const = default;
};

/// A model of the database that several brokers share: the leader lease, and a store that only its holder may write.
/// Each request is atomic.
class SharedStore {
public:
    SharedStore(World& world, Store& store) : world_(&world), store_(&store) {}

    [[nodiscard]] LeaderLease look() const;
    // Each of these changes nothing unless its condition holds, and says whether it did.
    bool take(const std::string& stamp, Holder holder, Millis length);
    bool renew(Holder holder);
    bool release(Holder holder);
    std::optional<RecoveredLog> begin_run(Holder holder, std::uint64_t run, Millis lease, bool new_history);
    bool append(Holder holder, std::uint64_t run, const std::vector<Record>& records, Position first_retained);

    void go_down(Duration length, bool restarts);
    void back_up();
    /// Restarts from the backup, or as a new database if none was made.
    void go_back(Duration downtime);
    [[nodiscard]] Time down_until() const { return down_until_; }

private:
    struct Row {
        Holder holder{};
        Millis term_length{};
        std::uint64_t term = 0;
    };

    World* world_;
    Store* store_;
    Row row_;
    Row backup_;
    std::uint64_t changes_ = 0;
    bool vacant_ = false;
    // Going back in time sets both, until the next take and the next run.
    bool lease_void_ = false;
    bool past_lost_ = false;
    Time down_until_{};
};

}  // namespace wipecast::sim
