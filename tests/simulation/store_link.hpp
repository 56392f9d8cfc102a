#pragma once

#include "tests/simulation/process.hpp"
#include "tests/simulation/stage.hpp"

namespace wipecast::sim {

/// The wire from one broker to the shared store.
class StoreLink {
public:
    /// Runs at the store, and returns what the broker does with the answer.
    using Request = std::function<Step()>;

    StoreLink(Stage& stage, Process& process) : stage_(&stage), world_(&stage.world), process_(&process) {}

    /// Either the answer or `on_failure` runs, within `timeout` unless the broker is paused, and neither if it crashes.
    /// The request may be carried out whichever it is, even later.
    void ask(Duration timeout, Request request, Step on_failure);

    /// Swallows requests and answers.
    void cut(Duration length);
    /// Holds requests up, and then lets them all through.
    void stall(Duration length);
    void lag_answers(Duration delay, Duration length);
    /// When the last fault ends, and the last request that one held up arrives.
    [[nodiscard]] Time troubled_until() const { return troubled_until_; }

private:
    /// Nothing if the message is lost.
    [[nodiscard]] std::optional<Duration> passage(Duration held_up);
    Time trouble_for(Duration length);

    Stage* stage_;
    World* world_;
    Process* process_;
    Time cut_until_{};
    Time stalled_until_{};
    Time lags_until_{};
    Duration lag_{};
    Time troubled_until_{};
};

}  // namespace wipecast::sim
