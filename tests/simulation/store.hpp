#pragma once

#include "broker/core/record.hpp"
#include "tests/simulation/world.hpp"

namespace wipecast::sim {

/// A model of what a store has committed.
class Store {
public:
    Store(World& world, bool durable) : world_(&world), durable_(durable) {}

    /// An id that no run has had.
    [[nodiscard]] std::uint64_t new_run() { return ++runs_; }
    /// Begins a run. A store in memory begins a new history too.
    [[nodiscard]] RecoveredLog open(std::uint64_t run, Millis lease, bool new_history);
    /// Passes over the records that it has.
    void commit(const std::vector<Record>& records);
    /// Passes over a write whose `number` is lower than that of one which this run has made.
    void write_durables(const DurableChanges& changes, std::uint64_t number);
    void trim(Position first_retained);

    void back_up() { backup_ = disk_; }
    /// The backup is of this history, and lacks some of its records.
    [[nodiscard]] bool backup_is_behind() const;
    void restore() { disk_ = backup_; }

    [[nodiscard]] const RecoveredLog& committed() const { return disk_.log; }
    [[nodiscard]] std::uint64_t run() const { return disk_.run; }

private:
    struct Disk {
        RecoveredLog log{};
        std::uint64_t run = 0;
    };

    void forget(const Forgetting& forgetting);

    World* world_;
    bool durable_;
    Disk disk_;
    Disk backup_;
    std::uint64_t runs_ = 0;
    std::uint64_t last_durable_write_ = 0;
    std::uint64_t histories_ = 0;
    Millis longest_lease_{};
};

}  // namespace wipecast::sim
