#include "tests/simulation/store_link.hpp"

#include <utility>

namespace wipecast::sim {

void StoreLink::ask(Duration timeout, Request request, Step on_failure) {
    const auto over = std::make_shared<bool>(false);
    process_->after(timeout, [over, on_failure = std::move(on_failure)] {
        if (!std::exchange(*over, true)) on_failure();
    });
    const std::optional<Duration> there = passage(stalled_until_ - world_->now());
    if (!there) return;
    world_->after(*there, [this, over, life = process_->life(), request = std::move(request)] {
        if (world_->now() < stage_->shared_store.down_until()) return;
        if (*over) world_->saw(Seen::late_requests);
        Step answer = request();
        const std::optional<Duration> back = passage(world_->now() < lags_until_ ? lag_ : Duration::zero());
        if (!back || life != process_->life()) return;
        process_->after(*back, [over, answer = std::move(answer)] {
            if (!std::exchange(*over, true)) answer();
        });
    });
}

std::optional<Duration> StoreLink::passage(Duration held_up) {
    if (world_->now() < cut_until_) return std::nullopt;
    Random& random = world_->random();
    const Mix& mix = stage_->mix;
    if (!stage_->healed && random.percent(mix.store_mishaps)) {
        if (random.percent(30)) return std::nullopt;
        held_up = std::max(held_up, random.skewed(4 * mix.term));
    }
    const Duration usual = 50us + random.skewed(stage_->healed ? 200us : mix.commit_delay / 2);
    if (held_up <= Duration::zero()) return usual;
    trouble_for(held_up + usual);
    return held_up + usual;
}

Time StoreLink::trouble_for(Duration length) {
    troubled_until_ = std::max(troubled_until_, world_->now() + length);
    return world_->now() + length;
}

void StoreLink::cut(Duration length) {
    world_->saw(Seen::cuts_from_store);
    process_->log([&] { return "FAULT cut from the store for " + text_of(length); });
    cut_until_ = std::max(cut_until_, trouble_for(length));
}

void StoreLink::stall(Duration length) {
    process_->log([&] { return "FAULT requests to the store are held up for " + text_of(length); });
    stalled_until_ = std::max(stalled_until_, trouble_for(length));
}

void StoreLink::lag_answers(Duration delay, Duration length) {
    process_->log([&] { return "FAULT the store's answers take " + text_of(delay) + " for " + text_of(length); });
    lag_ = delay;
    lags_until_ = trouble_for(length);
}

}  // namespace wipecast::sim
