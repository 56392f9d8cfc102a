#pragma once

#include "tests/simulation/broker.hpp"

namespace wipecast::sim {

/// A broker with a store of its own. It serves whenever it runs.
class LoneBroker final : public Broker {
public:
    explicit LoneBroker(Stage& stage);

    void crash(Duration downtime, bool silently) override { go_down(downtime, silently, false); }
    /// It starts again on an older copy of its store, if there is one.
    void crash_and_restore(Duration downtime, bool silently) { go_down(downtime, silently, true); }
    void stall_store(Duration length) override { stalled_until_ = std::max(stalled_until_, world_->now() + length); }

    [[nodiscard]] Time troubled_until() const override { return std::max(Broker::troubled_until(), stalled_until_); }

private:
    void handle(const std::string& route, NodeMessage message) override;
    void commit_later() override;
    void begin_run(const RunStart& start) override;
    void set_alarm() override;

    void start(bool new_history);
    void go_down(Duration downtime, bool silently, bool from_backup);
    /// Returns the records that this commits.
    std::vector<Record> commit(std::size_t count);

    Time stalled_until_{};
    bool restored_ = false;  ///< Its log has gone back in time, and it does not know yet.
};

}  // namespace wipecast::sim
