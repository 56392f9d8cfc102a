#include "broker/runtime/driver.hpp"

#include "broker/runtime/checks.hpp"
#include "lib/net/host_name.hpp"
#include "lib/os/random.hpp"
#include "lib/os/thread.hpp"
#include "lib/wire/guard_checks.hpp"

namespace wipecast::detail {
namespace {

WallTime wall_time() { return std::chrono::floor<Millis>(std::chrono::system_clock::now()); }

BrokerOptions checked(BrokerOptions options) {
    check_options(options);
    return options;
}

}  // namespace

BrokerDriver::BrokerDriver(BrokerOptions options, EarlierBroker earlier_broker)
    : options_(checked(std::move(options))),
      channels_(std::in_place, options_),
      endpoint_(channels_->control_endpoint().text()),
      events_endpoint_(channels_->events_endpoint().text()) {
    const Instant started = BootClock::now();
    std::unique_ptr<Store> store = open_store(options_);
    if (std::unique_ptr<LeaseStore> leases = store->open_lease_store()) {
        elector_ =
            std::make_unique<Elector>(std::move(leases), options_.term, endpoint_ + " on " + host_name(), waker_);
    }
    runs_.emplace(core_settings(earlier_broker), elector_.get(), random_id, options_.new_history, started);
    committer_ =
        std::make_unique<Committer>(std::move(store), std::exchange(runs_->effects().begin_run, std::nullopt), waker_);
    carry_out_effects();
    thread_ = start_thread("wipecast-broker", [this] { run(); });
}

BrokerSettings BrokerDriver::core_settings(EarlierBroker earlier_broker) const {
    // A node that dialled a name, or came through a forwarded port, must look for events on that same host.
    Endpoint events = channels_->events_endpoint();
    if (events.is_tcp() && events.place == channels_->control_endpoint().place) events.place = "*";
    if (!options_.advertise_events.empty()) events = parse_advertised(options_.advertise_events);
    return {.events_endpoint = events.text(),
            .retry_limit = options_.retry_limit,
            .ack_timeout = options_.ack_timeout,
            .lease = options_.lease,
            .retain = options_.retain,
            .max_nodes = options_.max_nodes,
            .max_commit_bytes = commit_bytes_for(options_.retain),
            .earlier_broker = earlier_broker,
            .guards = options_.guards};
}

Status BrokerDriver::status() {
    const std::lock_guard lock(core_mutex_);
    if (BrokerCore* core = runs_->core()) core->set_wall_time(wall_time());
    if (call_roll()) waker_.wake();
    return runs_->status(BootClock::now());
}

bool BrokerDriver::call_roll() {
    bool used_socket = false;
    BrokerCore* core = runs_->leading_core(BootClock::now());
    if (core == nullptr || !channels_) return false;
    core->call_roll([&](const Addressed& call) {
        used_socket = true;
        return channels_->reach(call);
    });
    return used_socket;
}

std::vector<Failure> BrokerDriver::failures() {
    const std::lock_guard lock(core_mutex_);
    const BrokerCore* core = runs_->leading_core(BootClock::now());
    return core != nullptr ? core->failures() : std::vector<Failure>();
}

LogFindings BrokerDriver::latest_events(const LogLookup& lookup) {
    const std::lock_guard lock(core_mutex_);
    const Instant now = BootClock::now();
    BrokerCore* core = runs_->leading_core(now);
    return core != nullptr ? core->latest_events(lookup, now) : LogFindings();
}

SettleTimes BrokerDriver::settle_times() {
    const std::lock_guard lock(core_mutex_);
    const BrokerCore* core = runs_->leading_core(BootClock::now());
    return core != nullptr ? core->settle_times() : SettleTimes();
}

std::vector<CacheStatus> BrokerDriver::cache_totals(const Status& status) {
    const std::lock_guard lock(core_mutex_);
    return cache_totals_.update(status.nodes, std::chrono::steady_clock::now());
}

void BrokerDriver::set_allowed_keys(const std::vector<AllowedKey>& allowed) {
    if (options_.secret_key.empty()) throw UsageError("a broker without a secret key has no allow-list");
    check_allowed_keys(allowed);
    const std::lock_guard lock(core_mutex_);
    if (!channels_) return;
    runs_->on_allow_list_changed(channels_->set_allowed_keys(allowed));
    waker_.wake();
}

void BrokerDriver::set_guards(const std::vector<Guard>& guards) {
    check_guards(guards);
    const std::lock_guard lock(core_mutex_);
    if (!channels_) return;
    runs_->set_guards(guards, BootClock::now());
    waker_.wake();
}

std::string BrokerDriver::trouble() {
    const std::lock_guard lock(core_mutex_);
    if (std::string trouble = runs_->trouble(BootClock::now()); !trouble.empty()) return trouble;
    return channels_ ? channels_->trouble() : "";
}

void BrokerDriver::submit(const Submission& submission, const std::string& origin, Waiter waiter) {
    std::vector<Chunk> chunks = submission.chunks();
    const std::size_t count = chunks.size();
    const std::lock_guard lock(core_mutex_);
    if (stopping_) throw Unavailable("the broker is between two runs; nothing was announced");
    if (BrokerCore* core = runs_->core()) core->set_wall_time(wall_time());
    submissions_.follow(runs_->announce_own(std::move(chunks), origin, BootClock::now()), count, std::move(waiter));
    waker_.wake();
}

void BrokerDriver::sync(std::vector<std::string> entities, ReceiptHandler handler) {
    const std::lock_guard lock(core_mutex_);
    if (stopping_) throw Unavailable("the broker is stopping");
    waker_.wake();  // Even a call that throws may leave effects, if it finds that we no longer lead.
    submissions_.follow_sync(runs_->sync_own(std::move(entities), BootClock::now()), std::move(handler));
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
        if (auto news = committer_->take_news()) report(news->diagnostics);
    });
}

void BrokerDriver::run() {
    running_on_ = std::this_thread::get_id();
    std::array<bool, 3> ready{};
    while (!stopping_) ready = waker_.sleep(descriptors_, turn(ready));
    running_on_ = std::thread::id();  // The next thread may get the same id.
}

Instant BrokerDriver::turn(const std::array<bool, 3>& ready) {
    constexpr int most_at_once = 1024;
    constexpr int messages_an_answer = 64;
    const std::lock_guard lock(core_mutex_);
    channels_->on_signalled(ready);
    if (BrokerCore* core = runs_->core()) {
        core->set_wall_time(wall_time());
        core->set_store_bytes(committer_->size_bytes());
    }
    for (int read = 0; read < most_at_once; ++read) {
        std::optional<Incoming> incoming = channels_->receive();
        if (!incoming) break;
        handle(std::move(*incoming));
        // What came together is committed and answered together.
        if (read % messages_an_answer == messages_an_answer - 1) carry_out_effects();
    }
    channels_->serve_connections(runs_->effects().diagnostics);
    runs_->on_deadline(BootClock::now());
    carry_out_effects();
    if (elector_ && runs_->store_trouble().empty()) elector_->note_fit();
    while (std::optional<Incoming> hello = runs_->take_early_hello()) {
        handle(std::move(*hello));
        carry_out_effects();
    }
    return channels_->may_have_input() ? long_ago : std::min(runs_->next_deadline(), channels_->next_deadline());
}

void BrokerDriver::handle(Incoming&& incoming) {
    const Hello* hello = incoming.message ? std::get_if<Hello>(&incoming.message->body) : nullptr;
    if (hello != nullptr && hello->run != 0) cache_totals_.note_return(hello->id, std::chrono::steady_clock::now());
    const Query* query = incoming.message ? std::get_if<Query>(&incoming.message->body) : nullptr;
    if (query != nullptr && query->subject == Subject::status && incoming.peer.rights().may_query) call_roll();
    runs_->on_message(std::move(incoming), BootClock::now());
}

void BrokerDriver::carry_out_effects() {
    RunEffects& effects = runs_->effects();
    // A commit that ends lets the core give the store more.
    do {
        tell_store(effects);
        hear_from_store();
        send(effects);
    } while (effects.has_store_work());
}

void BrokerDriver::tell_store(RunEffects& effects) {
    if (std::exchange(effects.abandon_run, false)) committer_->abandon_run();
    if (effects.begin_run) committer_->begin_run(*std::exchange(effects.begin_run, std::nullopt));
    if (effects.commit) committer_->submit(*std::exchange(effects.commit, std::nullopt));
}

void BrokerDriver::hear_from_store() {
    std::optional<Committer::News> news = committer_->take_news();
    if (!news) return;
    report(runs_->effects().diagnostics);  // What led up to the news comes first in the log.
    report(news->diagnostics);
    runs_->set_store_trouble(std::move(news->trouble));
    if (news->recovered) runs_->on_run_begun(std::move(*news->recovered), BootClock::now());
    if (news->committed > 0) runs_->on_committed(news->committed, BootClock::now());
    if (news->durables_stored > 0) runs_->on_durables_stored(news->durables_stored, BootClock::now());
}

void BrokerDriver::send(RunEffects& effects) {
    for (const BrokerMessage& message : effects.broadcasts) channels_->publish(message);
    effects.broadcasts.clear();
    for (const Addressed& reply : effects.replies) channels_->reply(reply);
    effects.replies.clear();
    submissions_.on_accepted(std::exchange(effects.own_accepted, 0));
    for (const auto& [receipt, ranges] : effects.own_settled) submissions_.on_settled(receipt, ranges);
    effects.own_settled.clear();
    for (const Synced& synced : effects.own_synced) submissions_.on_synced(synced);
    effects.own_synced.clear();
    if (effects.own_closed) submissions_.close_all(effects.own_closed->what(), effects.own_closed->code());
    effects.own_closed.reset();
    report(effects.diagnostics);
}

void BrokerDriver::report(std::vector<Diagnostic>& diagnostics) const {
    for (const Diagnostic& diagnostic : diagnostics) call_quietly(options_.on_diagnostic, diagnostic);
    diagnostics.clear();
}

}  // namespace wipecast::detail
