#include "tests/simulation/process.hpp"

namespace wipecast::sim {

Process::Process(World& world, std::string name, bool drifts)
    : world_(&world),
      name_(std::move(name)),
      booted_(long_ago + 1h + world.random().up_to(100h)),
      drift_ppm_(drifts ? world.random().one_of<std::int64_t>({-most_drift_ppm, 0, most_drift_ppm}) : 0) {}

Instant Process::clock_at(Time time) const { return booted_ + time + (time * drift_ppm_ / 1'000'000); }

Instant Process::now() const { return clock_at(world_->now()); }

Time Process::when(Instant instant) const {
    if (instant <= booted_) return Time::zero();
    if (instant == never) return Time::max();
    const Duration elapsed = instant - booted_;
    Time time = elapsed - (elapsed * drift_ppm_ / (1'000'000 + drift_ppm_));
    while (clock_at(time) < instant) ++time;
    return time;
}

void Process::after(Duration delay, Step step) {
    world_->after(delay, [this, life = life_, step = std::move(step)]() mutable {
        if (life != life_) return;
        if (paused()) {
            after(resumes_at_ - world_->now(), std::move(step));
            return;
        }
        ++steps_;
        step();
    });
}

void Process::set_alarm(Instant deadline, const Step& step) {
    if (deadline >= alarm_) return;
    alarm_ = deadline;
    after(when(deadline) - world_->now(), [this, deadline, step] {
        if (alarm_ != deadline) return;
        alarm_ = never;
        step();
    });
}

void Process::pause(Duration length) {
    log([&] { return "FAULT paused for " + text_of(length); });
    resumes_at_ = std::max(resumes_at_, world_->now() + length);
}

void Process::crash() {
    ++life_;
    alarm_ = never;
    resumes_at_ = std::min(resumes_at_, world_->now());
}

}  // namespace wipecast::sim
