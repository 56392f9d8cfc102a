#include "broker/runtime/driver.hpp"

#include "broker/runtime/checks.hpp"
#include "lib/os/thread.hpp"

namespace wipecast::detail {

namespace {

WallTime wall_time() { return std::chrono::floor<Millis>(std::chrono::system_clock::now()); }

BrokerOptions checked(BrokerOptions options) {
    check_options(options);
    return options;
}

std::string standing_by(const BrokerStatus& status) { return "this broker stands by: " + status.reason; }

}  // namespace

BrokerDriver::BrokerDriver(BrokerOptions options)
    : options_(checked(std::move(options))),
      channels_(std::in_place, options_),
      endpoint_(channels_->control_endpoint().text()),
      events_endpoint_(channels_->events_endpoint().text()) {
    open_store();
    thread_ = start_thread("wipecast-broker", [this] { run(); });
}

Status BrokerDriver::status() {
    const std::lock_guard lock(core_mutex_);
    const Instant now = BootClock::now();
    return serves(now) ? core_->status(now) : Status{.broker = standby_status(now)};
}

std::vector<Failure> BrokerDriver::failures() {
    const std::lock_guard lock(core_mutex_);
    return serves(BootClock::now()) ? core_->failures() : std::vector<Failure>();
}

std::vector<LoggedEvent> BrokerDriver::latest_events(std::size_t count) {
    const std::lock_guard lock(core_mutex_);
    const Instant now = BootClock::now();
    return serves(now) ? core_->latest_events(count, now) : std::vector<LoggedEvent>();
}

SettleTimes BrokerDriver::settle_times() {
    const std::lock_guard lock(core_mutex_);
    return serves(BootClock::now()) ? core_->settle_times() : SettleTimes();
}

void BrokerDriver::set_allowed_keys(const std::vector<AllowedKey>& allowed) {
    if (options_.secret_key.empty()) throw UsageError("a broker without a secret key has no allow-list");
    check_allowed_keys(allowed);
    const std::lock_guard lock(core_mutex_);
    if (!channels_) return;
    early_hellos_.clear();
    for (const std::string& key : channels_->set_allowed_keys(allowed)) {
        if (core_) core_->on_revoked(key);
    }
    waker_.wake();
}

std::string BrokerDriver::trouble() {
    const std::lock_guard lock(core_mutex_);
    if (const Instant now = BootClock::now(); !serves(now)) return standing_by(standby_status(now));
    if (std::string store = committer_->trouble(); !store.empty()) return store;
    if (between_runs_) return "the broker is starting a new history";
    return channels_ ? channels_->trouble() : "";
}

void BrokerDriver::submit(const Submission& submission, const std::string& origin, Waiter waiter) {
    std::vector<Chunk> chunks = submission.chunks();
    const std::lock_guard lock(core_mutex_);
    const Instant now = BootClock::now();
    if (!serves(now)) throw Unavailable(standing_by(standby_status(now)));
    if (between_runs_ || stopping_) throw Unavailable("the broker is between two runs; nothing was announced");
    const std::size_t count = chunks.size();
    core_->set_wall_time(wall_time());
    submissions_.follow(core_->announce_own(std::move(chunks), origin, now), count, std::move(waiter));
    waker_.wake();
}

void BrokerDriver::stop() {
    std::call_once(stopped_, [this] {
        stopping_ = true;
        waker_.wake();
        thread_.join();
        std::unique_lock lock(core_mutex_);
        channels_.reset();
        lock.unlock();
        // A successor is sent again all that we had not accepted, so it need not wait for our last commit.
        if (elector_) {
            committer_->abandon_run();
            elector_->stop();
        }
        committer_->stop();
        if (auto news = committer_->take_news()) report_all(news->diagnostics);
    });
}

void BrokerDriver::run() {
    std::array<bool, 3> ready{};
    while (!stopping_) ready = waker_.sleep(descriptors_, turn(ready));
}

Instant BrokerDriver::turn(const std::array<bool, 3>& ready) {
    constexpr int most_at_once = 1024;
    const std::lock_guard lock(core_mutex_);
    channels_->on_signalled(ready);
    if (core_) {
        core_->set_wall_time(wall_time());
        core_->set_store_bytes(committer_->size_bytes());
    }
    for (int read = 0; read < most_at_once; ++read) {
        std::optional<Channels::Incoming> incoming = channels_->receive();
        if (!incoming) break;
        handle(std::move(*incoming));
        carry_out_effects();
    }
    std::vector<Diagnostic> diagnostics;
    channels_->serve_connections(diagnostics);
    report_all(diagnostics);
    const Instant now = BootClock::now();
    follow_leadership(now);
    report_standing(now);
    if (elector_ && committer_->trouble().empty()) elector_->note_fit();
    if (core_ && now >= core_->next_deadline()) core_->on_deadline(now);
    carry_out_effects();
    while (core_ && !early_hellos_.empty()) {
        auto [peer, hello] = std::move(early_hellos_.extract(early_hellos_.begin()).mapped());
        handle({std::move(peer), std::move(hello)});
        carry_out_effects();
    }
    return next_deadline();
}

void BrokerDriver::handle(Channels::Incoming incoming) {
    const Instant now = BootClock::now();
    follow_leadership(now);
    if (!incoming.message) {
        if (core_) core_->on_malformed();
    } else if (core_) {
        core_->on_message(incoming.peer, std::move(*incoming.message), now);
    } else {
        stand_by(std::move(incoming.peer), std::move(*incoming.message), now);
    }
}

Instant BrokerDriver::next_deadline() {
    if (channels_->may_have_input()) return long_ago;
    return std::min({core_ && !between_runs_ ? core_->next_deadline() : never, channels_->next_deadline(),
                     lease_id_ != 0 ? elector_->leads_until() : never});
}

void BrokerDriver::tell_store() {
    BrokerEffects& effects = core_->effects();
    if (between_runs_) return;
    if (effects.past_lost) {
        between_runs_ = true;
        submissions_.close_all("the broker began a new history, which resets every node");
        report_all(effects.diagnostics);
        committer_->begin_run(next_run(true));
    } else if (!effects.appends.empty() || !effects.failures.empty()) {
        submit_commit();
    }
}

void BrokerDriver::submit_commit() {
    BrokerEffects& effects = core_->effects();
    committer_->submit({.records = std::exchange(effects.appends, {}),
                        .failures = std::exchange(effects.failures, {}),
                        .keep_from = core_->first_retained(),
                        .keep_failures = core_->settings().max_failures,
                        .longest_lease = core_->longest_lease()});
}

void BrokerDriver::hear_from_store() {
    std::optional<Committer::News> news = committer_->take_news();
    if (!news) return;
    if (core_) core_->set_store_trouble(committer_->trouble());
    report_all(news->diagnostics);
    if (news->recovered) start_run(std::move(*news->recovered));
    const Instant now = BootClock::now();
    follow_leadership(now);
    if (core_ && news->committed > 0) core_->on_committed(news->committed, now);
}

void BrokerDriver::carry_out_effects() {
    // A commit that ends lets the core give the store more.
    do {
        if (core_) tell_store();
        hear_from_store();
        if (core_) send_effects();
    } while (core_ && !between_runs_ && !core_->effects().appends.empty());
}

void BrokerDriver::send_effects() {
    BrokerEffects& effects = core_->effects();
    for (const BrokerMessage& message : effects.broadcasts) channels_->publish(message);
    effects.broadcasts.clear();
    for (const Addressed& reply : effects.replies) channels_->reply(reply);
    effects.replies.clear();
    if (!between_runs_) {
        submissions_.on_accepted(effects.own_accepted);
        for (const auto& [receipt, ranges] : effects.own_settled) submissions_.on_settled(receipt, ranges);
    }
    effects.own_settled.clear();
    report_all(effects.diagnostics);
}

void BrokerDriver::report(const Diagnostic& diagnostic) const { call_quietly(options_.on_diagnostic, diagnostic); }

void BrokerDriver::report_all(std::vector<Diagnostic>& diagnostics) const {
    for (const Diagnostic& diagnostic : diagnostics) report(diagnostic);
    diagnostics.clear();
}

}  // namespace wipecast::detail
