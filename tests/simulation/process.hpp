#pragma once

#include <string>

#include "tests/simulation/world.hpp"

namespace wipecast::sim {

/// Something with a clock of its own, whose steps wait while it is paused and are dropped when it crashes.
class Process {
public:
    /// Any two clocks run at the same rate to within 1%.
    static constexpr std::int64_t most_drift_ppm = 4950;

    Process(World& world, std::string name, bool drifts);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Instant now() const;
    /// The first true time at which its clock has reached `instant`.
    [[nodiscard]] Time when(Instant instant) const;

    void after(Duration delay, Step step);
    /// Runs `step` at `deadline`, unless an alarm is set that is no later.
    void set_alarm(Instant deadline, const Step& step);

    void pause(Duration length);
    [[nodiscard]] bool paused() const { return world_->now() < resumes_at_; }
    [[nodiscard]] Time resumes_at() const { return resumes_at_; }
    void crash();
    /// Changes with each crash.
    [[nodiscard]] std::uint64_t life() const { return life_; }
    /// How many it has run.
    [[nodiscard]] std::uint64_t steps() const { return steps_; }

    template <typename Text>
    void log(const Text& text) const {
        world_->log(name_, text);
    }

private:
    [[nodiscard]] Instant clock_at(Time time) const;

    World* world_;
    std::string name_;
    Instant booted_;
    std::int64_t drift_ppm_;
    Time resumes_at_{};
    Instant alarm_ = never;
    std::uint64_t life_ = 0;
    std::uint64_t steps_ = 0;
};

}  // namespace wipecast::sim
