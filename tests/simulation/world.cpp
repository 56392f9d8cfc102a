#include "tests/simulation/world.hpp"

#include <algorithm>

namespace wipecast::sim {

std::string text_of(Time time) { return std::to_string(std::chrono::duration<double>(time).count()) + 's'; }

void World::after(Duration delay, Step step) {
    heap_.push_back({now_ + std::max(delay, Duration::zero()), ++made_, std::move(step)});
    std::push_heap(heap_.begin(), heap_.end());
}

bool World::step(Time limit) {
    constexpr std::uint64_t most_steps = 500'000;
    if (heap_.empty() || heap_.front().at > limit) {
        now_ = limit;
        return false;
    }
    if (++steps_ > most_steps) throw Violation(promise::liveness, "the cluster spins, and time hardly passes");
    std::pop_heap(heap_.begin(), heap_.end());
    const Due due = std::move(heap_.back());
    heap_.pop_back();
    now_ = due.at;
    due.step();
    return true;
}

void World::write(std::string_view who, const std::string& text) {
    std::string line = text_of(now_);
    line.resize(12, ' ');
    line += who;
    line.resize(std::max<std::size_t>(line.size() + 1, 20), ' ');
    trace_.push_back(line + text);
}

}  // namespace wipecast::sim
