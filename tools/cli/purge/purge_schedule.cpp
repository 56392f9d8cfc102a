#include "tools/cli/purge/purge_schedule.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <wipecast/event.hpp>

namespace wipecast::cli {
namespace {

constexpr std::size_t most_foreseen = 10'000;
constexpr unsigned attempts_at_a_repeat = 3;
constexpr std::chrono::milliseconds pause_after_failure{250};

std::size_t bytes_of(const HttpRequest& request) {
    std::size_t bytes = request.method.size() + request.url.size();
    for (const std::string& header : request.headers) bytes += sizeof(std::string) + header.size();
    return bytes;
}

}  // namespace

std::size_t PurgeSchedule::room_ahead() const {
    std::size_t count = 0;
    for (const auto& [entity, foreseen] : foreseen_) count += foreseen.firsts.size();
    return most_foreseen - std::min(count, most_foreseen);
}

std::uint64_t PurgeSchedule::foreseen_through(const std::string& entity) const {
    const auto found = foreseen_.find(entity);
    return found == foreseen_.end() ? 0 : found->second.through;
}

void PurgeSchedule::foresee(const std::string& entity, std::uint64_t sequence, Purge purge) {
    Foreseen& foreseen = foreseen_[entity];
    foreseen.firsts[sequence] = want(std::move(purge), of_foreseen);
    foreseen.through = sequence;
}

void PurgeSchedule::begin_event(const std::string& entity, std::uint64_t sequence, Purge purge) {
    Foreseen& foreseen = foreseen_[entity];
    foreseen.through = std::max(foreseen.through, sequence);
    const auto found = foreseen.firsts.find(sequence);
    std::shared_ptr<First> first = found == foreseen.firsts.end() ? nullptr : found->second;
    foreseen.firsts.erase(foreseen.firsts.begin(), foreseen.firsts.upper_bound(sequence));
    // A failure from before the listener came is not one of the broker's attempts.
    if (!first || !first->failure.empty() || first->purge != purge) {
        first = want(std::move(purge), of_awaited);
    } else if (!first->answered && waiting_.contains(purge.request)) {
        job_for(purge, of_awaited);
    }
    awaited_ = {std::move(first)};
}

void PurgeSchedule::begin_reset(const std::string& entity, std::vector<Purge> purges) {
    if (is_built_in(entity)) foreseen_.clear();
    foreseen_.erase(entity);
    awaited_.clear();
    drop_unwanted();
    for (Purge& purge : purges) awaited_.push_back(want(std::move(purge), of_awaited));
}

bool PurgeSchedule::is_answered() const {
    return std::ranges::all_of(awaited_, [](const auto& first) { return first->answered; });
}

std::string PurgeSchedule::end(const std::function<Release()>& hold) {
    const std::vector<std::shared_ptr<First>> firsts = std::exchange(awaited_, {});
    for (const auto& first : firsts) {
        if (!first->answered) return "it was stopped before the proxy had answered";
        if (!first->failure.empty()) return first->failure;
    }
    for (const auto& first : firsts) {
        if (*first->repeated) continue;
        const std::size_t bytes = sizeof(Repeat) + bytes_of(first->purge.request) + bytes_of(first->purge.reset);
        repeat_bytes_ += bytes;
        schedule({.purge = first->purge,
                  .due = first->sent + settings_.again,
                  .release = hold(),
                  .bytes = bytes,
                  .repeated = first->repeated});
    }
    return {};
}

std::optional<PurgeSchedule::Sending> PurgeSchedule::next(Time now) {
    queue_due_repeats(now);
    for (auto& queue : queues_) {
        while (!queue.empty()) {
            auto taken = waiting_.extract(queue.extract(queue.begin()).mapped());
            if (!is_wanted(taken.mapped())) continue;
            Sending sending{.id = taken.mapped().turn, .request = taken.key()};
            in_flight_[sending.id] = {std::move(taken.key()), std::move(taken.mapped()), now};
            return sending;
        }
    }
    return std::nullopt;
}

void PurgeSchedule::on_answer(std::uint64_t id, const std::string& failure, Time now) {
    auto answered = in_flight_.extract(id);
    if (!answered) return;
    auto& [request, job, sent] = answered.mapped();
    const auto repeated = std::make_shared<bool>(false);
    for (const std::weak_ptr<First>& wanted : job.firsts) {
        const std::shared_ptr<First> first = wanted.lock();
        if (!first) continue;
        first->answered = true;
        first->failure = failure;
        first->sent = sent;
        first->repeated = repeated;
    }
    for (Repeat& repeat : job.repeats) {
        if (!failure.empty()) {
            retry(std::move(repeat), failure, now);
            continue;
        }
        if (repeat.repeated) *repeat.repeated = true;
        release(repeat);
    }
    if (failure.empty() && job.rank == of_reset && !job.firsts.empty()) supersede(request, sent);
}

std::optional<PurgeSchedule::Time> PurgeSchedule::next_due() const {
    return not_yet_due_.empty() ? std::nullopt : std::optional(not_yet_due_.begin()->first);
}

void PurgeSchedule::start_over() {
    const std::uint64_t last_turn = last_turn_;  // An answer to an earlier request must match nothing.
    *this = PurgeSchedule(settings_);
    last_turn_ = last_turn;
}

bool PurgeSchedule::is_wanted(const Job& job) {
    return !job.repeats.empty() || !std::ranges::all_of(job.firsts, &std::weak_ptr<First>::expired);
}

PurgeSchedule::Job& PurgeSchedule::job_for(const Purge& purge, Rank rank) {
    if (purge.is_reset()) rank = of_reset;
    const auto [position, is_new] = waiting_.try_emplace(purge.request);
    Job& job = position->second;
    if (rank >= job.rank) return job;
    if (!is_new) queues_.at(job.rank).erase(job.turn);
    job.rank = rank;
    job.turn = ++last_turn_;
    queues_.at(rank).emplace(job.turn, position);
    return job;
}

std::shared_ptr<PurgeSchedule::First> PurgeSchedule::want(Purge purge, Rank rank) {
    auto first = std::make_shared<First>(First{.purge = std::move(purge)});
    job_for(first->purge, rank).firsts.emplace_back(first);
    return first;
}

void PurgeSchedule::schedule(Repeat repeat) {
    const Time due = repeat.due;
    not_yet_due_.emplace(due, std::move(repeat));
}

void PurgeSchedule::release(const Repeat& repeat) {
    repeat_bytes_ -= repeat.bytes;
    repeat.release();
}

void PurgeSchedule::replace_by_reset(Repeat& repeat) {
    repeat.purge.request = repeat.purge.reset;
    repeat.repeated = nullptr;  // Its first request may have served another entity too.
}

void PurgeSchedule::retry(Repeat repeat, const std::string& failure, Time now) {
    if (++repeat.failures == attempts_at_a_repeat) {
        repeat_bytes_ -= repeat.bytes;
        trouble_ = failure;
        return;
    }
    repeat.due = now + (pause_after_failure * repeat.failures);
    schedule(std::move(repeat));
}

void PurgeSchedule::queue_due_repeats(Time now) {
    while (!not_yet_due_.empty() && not_yet_due_.begin()->first <= now) {
        Repeat repeat = std::move(not_yet_due_.extract(not_yet_due_.begin()).mapped());
        Job& job = job_for(repeat.purge, of_repeat);
        job.repeats.push_back(std::move(repeat));
    }
    if (queues_[of_repeat].size() <= settings_.collapse_after) return;
    // Their time has come, so one reset does for them, and needs no repeat of its own.
    for (Repeat& repeat : take_overdue([](const Repeat&) { return true; })) {
        replace_by_reset(repeat);
        Job& job = job_for(repeat.purge, of_reset);
        job.repeats.push_back(std::move(repeat));
    }
}

std::vector<PurgeSchedule::Repeat> PurgeSchedule::take_overdue(const std::function<bool(const Repeat&)>& which) {
    std::vector<Repeat> taken;
    auto& queue = queues_[of_repeat];
    for (auto next = queue.begin(); next != queue.end();) {
        Job& job = next->second->second;
        const auto picked = std::ranges::partition(job.repeats, std::not_fn(which));
        std::ranges::move(picked, std::back_inserter(taken));
        job.repeats.erase(picked.begin(), picked.end());
        const auto place = next++;
        if (!job.repeats.empty()) continue;
        job.rank = of_awaited;
        queues_[of_awaited].insert(queue.extract(place));
    }
    drop_unwanted();
    return taken;
}

void PurgeSchedule::supersede(const HttpRequest& reset, Time sent) {
    const Time repeated = sent + settings_.again;
    // A reset's repeat is never put off, or a run of resets would hold the cursor for as long as it lasted.
    const auto is_covered = [&](const Repeat& repeat) {
        return repeat.purge.reset == reset && !repeat.purge.is_reset() && repeat.due <= repeated;
    };
    std::vector<Repeat> covered = take_overdue(is_covered);
    for (auto next = not_yet_due_.begin(); next != not_yet_due_.end();) {
        const auto place = next++;
        if (is_covered(place->second)) covered.push_back(std::move(not_yet_due_.extract(place).mapped()));
    }
    for (Repeat& repeat : covered) {
        if (repeat.due <= sent) {
            release(repeat);
            continue;
        }
        replace_by_reset(repeat);
        repeat.due = repeated;
        schedule(std::move(repeat));
    }
}

void PurgeSchedule::drop_unwanted() {
    for (auto next = waiting_.begin(); next != waiting_.end();) {
        const auto place = next++;
        if (is_wanted(place->second)) continue;
        queues_.at(place->second.rank).erase(place->second.turn);
        waiting_.erase(place);
    }
}

}  // namespace wipecast::cli
