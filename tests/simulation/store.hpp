#pragma once

#include <deque>

#include "broker/core/record.hpp"
#include "tests/simulation/world.hpp"

namespace wipecast::sim {

/// A model of the broker's store. Appends are committed later and in order, and only those are sure to survive.
class Store {
public:
    Store(World& world, bool durable) : world_(&world), durable_(durable) {}

    /// Begins a run. A store in memory begins a new history too.
    [[nodiscard]] RecoveredLog open(std::uint64_t run, Millis lease, bool new_history);
    void append(Record record) { uncommitted_.push_back(std::move(record)); }
    /// Returns the records that this commits.
    std::vector<Record> commit(std::size_t count);
    void trim(Position first_retained);
    /// Some of what was not committed may have reached the disk.
    void crash();

    void back_up() { backup_ = disk_; }
    /// False, and nothing changes, unless the backup is of this history and lacks some of its records.
    bool restore();

    [[nodiscard]] const RecoveredLog& committed() const { return disk_.log; }
    [[nodiscard]] const std::deque<Record>& uncommitted() const { return uncommitted_; }

private:
    struct Disk {
        RecoveredLog log{};
        std::uint64_t run = 0;
    };

    World* world_;
    bool durable_;
    Disk disk_;
    Disk backup_;
    std::deque<Record> uncommitted_;
    std::uint64_t histories_ = 0;
    Millis longest_lease_{};
};

}  // namespace wipecast::sim
