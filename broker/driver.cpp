#include "broker/driver.hpp"

#include <wipecast/text.hpp>

#include "broker/checks.hpp"
#include "lib/src/random.hpp"
#include "lib/src/thread.hpp"

namespace wipecast {

using detail::BootClock;

namespace {

WallTime wall_time() { return std::chrono::floor<detail::Millis>(std::chrono::system_clock::now()); }

BrokerOptions checked(BrokerOptions options) {
    detail::check_options(options);
    return options;
}

}  // namespace

Broker::Driver::Driver(BrokerOptions options)
    : options_(checked(std::move(options))),
      channels_(std::in_place, options_),
      endpoint_(channels_->control_endpoint().text()),
      events_endpoint_(channels_->events_endpoint().text()),
      committer_(detail::open_store(options_), next_run(options_.new_history), waker_) {
    hear_from_store();
    thread_ = detail::start_thread("wipecast-broker", [this] { run(); });
}

detail::RunStart Broker::Driver::next_run(bool new_history) {
    run_ = detail::random_id();
    return {.run = run_, .unused_history = detail::random_id(), .new_history = new_history, .lease = options_.lease};
}

void Broker::Driver::start_run(detail::RecoveredLog recovered) {
    if (!recovered.why_new_history.empty()) {
        report({Diagnostic::Level::warning,
                "starting a new history, which resets every node: " + recovered.why_new_history});
    }
    // A node that dialled a name, or came through a forwarded port, must look for events on that same host.
    detail::Endpoint events = channels_->events_endpoint();
    if (events.is_tcp() && events.place == channels_->control_endpoint().place) events.place = "*";
    core_.emplace(detail::BrokerSettings{.run = run_,
                                         .events_endpoint = events.text(),
                                         .retry_limit = options_.retry_limit,
                                         .ack_timeout = options_.ack_timeout,
                                         .lease = options_.lease,
                                         .retain = options_.retain,
                                         .max_nodes = options_.max_nodes},
                  std::move(recovered), BootClock::now());
    between_runs_ = false;
    // So that a lowered --retain frees the disk without waiting for an announcement.
    submit_commit();
}

Status Broker::Driver::status() {
    const std::lock_guard lock(core_mutex_);
    return core_->status(BootClock::now());
}

std::vector<Failure> Broker::Driver::failures() {
    const std::lock_guard lock(core_mutex_);
    return core_->failures();
}

void Broker::Driver::set_allowed_keys(const std::vector<AllowedKey>& allowed) {
    if (options_.secret_key.empty()) throw UsageError("a broker without a secret key has no allow-list");
    detail::check_allowed_keys(allowed);
    const std::lock_guard lock(core_mutex_);
    if (!channels_) return;
    for (const std::string& key : channels_->set_allowed_keys(allowed)) core_->on_revoked(key);
    waker_.wake();
}

std::string Broker::Driver::trouble() {
    const std::lock_guard lock(core_mutex_);
    const std::string store = committer_.trouble();
    return store.empty() && between_runs_ ? "the broker is starting a new history" : store;
}

void Broker::Driver::submit(std::vector<detail::Chunk> chunks, const std::string& origin,
                            detail::ReceiptHandler handler) {
    const std::lock_guard lock(core_mutex_);
    if (between_runs_ || stopping_) throw Unavailable("the broker is between two runs; nothing was announced");
    const std::size_t count = chunks.size();
    core_->set_wall_time(wall_time());
    submissions_.follow(core_->announce_own(std::move(chunks), origin, BootClock::now()), count, std::move(handler));
    waker_.wake();
}

void Broker::Driver::stop() {
    std::call_once(stopped_, [this] {
        stopping_ = true;
        waker_.wake();
        thread_.join();
        const std::lock_guard lock(core_mutex_);
        channels_.reset();
        committer_.stop();
        for (const Diagnostic& line : committer_.take_news().value_or(detail::Committer::News()).diagnostics)
            report(line);
    });
}

void Broker::Driver::run() {
    std::array<bool, 3> ready{};
    while (!stopping_) ready = waker_.sleep(descriptors_, turn(ready));
}

detail::Instant Broker::Driver::turn(const std::array<bool, 3>& ready) {
    constexpr int most_at_once = 1024;
    const std::lock_guard lock(core_mutex_);
    channels_->on_signalled(ready);
    core_->set_wall_time(wall_time());
    core_->set_store_bytes(committer_.size_bytes());
    for (int read = 0; read < most_at_once; ++read) {
        std::optional<detail::Channels::Incoming> incoming = channels_->receive();
        if (!incoming) break;
        if (incoming->message) {
            core_->on_message(incoming->peer, std::move(*incoming->message), BootClock::now());
        } else {
            core_->on_malformed();
        }
        carry_out_effects();
    }
    channels_->serve_connections(core_->effects().diagnostics);
    if (const detail::Instant now = BootClock::now(); now >= core_->next_deadline()) core_->on_deadline(now);
    carry_out_effects();
    if (channels_->may_have_input()) return detail::long_ago;
    return std::min(between_runs_ ? detail::never : core_->next_deadline(), channels_->next_deadline());
}

void Broker::Driver::tell_store() {
    detail::BrokerEffects& effects = core_->effects();
    if (between_runs_) return;
    if (effects.past_lost) {
        between_runs_ = true;
        submissions_.close_all("the broker began a new history, which resets every node");
        for (const Diagnostic& diagnostic : std::exchange(effects.diagnostics, {})) report(diagnostic);
        committer_.begin_run(next_run(true));
    } else if (!effects.appends.empty() || !effects.failures.empty()) {
        submit_commit();
    }
}

void Broker::Driver::submit_commit() {
    detail::BrokerEffects& effects = core_->effects();
    committer_.submit({.records = std::exchange(effects.appends, {}),
                       .failures = std::exchange(effects.failures, {}),
                       .keep_from = core_->first_retained(),
                       .keep_failures = core_->settings().max_failures,
                       .longest_lease = core_->longest_lease()});
}

void Broker::Driver::hear_from_store() {
    std::optional<detail::Committer::News> news = committer_.take_news();
    if (!news) return;
    for (const Diagnostic& diagnostic : news->diagnostics) report(diagnostic);
    if (news->recovered) start_run(std::move(*news->recovered));
    if (news->committed > 0) core_->on_committed(news->committed, BootClock::now());
}

void Broker::Driver::carry_out_effects() {
    tell_store();
    hear_from_store();
    detail::BrokerEffects& effects = core_->effects();
    for (const detail::BrokerMessage& message : effects.broadcasts) channels_->publish(message);
    effects.broadcasts.clear();
    for (const detail::Addressed& reply : effects.replies) channels_->reply(reply);
    effects.replies.clear();
    if (!between_runs_) {
        submissions_.on_accepted(effects.own_accepted);
        for (const detail::ChunkReceipt& receipt : effects.own_settled) submissions_.on_settled(receipt);
    }
    effects.own_settled.clear();
    for (const Diagnostic& diagnostic : effects.diagnostics) report(diagnostic);
    effects.diagnostics.clear();
}

void Broker::Driver::report(const Diagnostic& diagnostic) const {
    detail::call_quietly(options_.on_diagnostic, diagnostic);
}

}  // namespace wipecast
