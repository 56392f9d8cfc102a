#include "node/runtime/driver.hpp"

#include <algorithm>
#include <new>
#include <thread>
#include <vector>

#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

constexpr Duration time_slice = Millis(10);
/// After evicting for this long we see to acks and heartbeats, and then go on.
constexpr Duration eviction_slice = Millis(1);
constexpr Duration pause_without_memory = Millis(10);

/// Whatever there is no memory to post stays in `notices`.
template <typename Notice>
void post_all(std::vector<Notice>& notices, Notifier& notifier) {
    auto next = notices.begin();
    try {
        for (; next != notices.end(); ++next) notifier.post(*next);
    } catch (const std::bad_alloc&) {
        notices.erase(notices.begin(), next);
        throw;
    }
    notices.clear();
}

}  // namespace

Driver::Driver(const Options& options, NodeSettings settings, NodeLock& node_lock, Notifier& notifier,
               NodeCaches& caches)
    : node_lock_(&node_lock),
      notifier_(&notifier),
      caches_(&caches),
      brokers_(options.broker),
      waker_(std::make_shared<Waker>()),
      link_(std::make_unique<Link>(options, waker_)),
      core_(std::move(settings), effects_, BootClock::now()) {
    describe_connection();
}

void Driver::run() {
    std::unique_lock lock(node_lock_->mutex);
    Ready ready{};
    while (true) {
        try {
            if (!turn(lock, ready)) break;
        } catch (const std::bad_alloc&) {
            if (!lock.owns_lock()) lock.lock();
            on_out_of_memory();
            ready = {};
            lock.unlock();
            std::this_thread::sleep_for(pause_without_memory);
            lock.lock();
        }
    }
    effects_.wake.changed = false;  // There is no connection left to describe.
    try {
        carry_out_effects();
    } catch (const std::bad_alloc&) {
        on_out_of_memory();  // Without our goodbye, the broker waits for our lease to run out.
    }
    notify({.accepted = true, .settled = true, .changed = true});
    link_->linger();
    std::unique_ptr<Link> link = std::move(link_);
    lock.unlock();
    link.reset();
    lock.lock();
    finished_ = true;
    node_lock_->changed.notify_all();
}

bool Driver::turn(std::unique_lock<std::mutex>& lock, Ready& ready) {
    receive(ready);
    if (core_.may_have_eviction()) evict(lock);
    Instant now = BootClock::now();
    // More often than heartbeats, so it needs no timer: we wake for each of those.
    if (now >= surveyed_at_ + (core_.session().welcome().lease / 4)) {
        surveyed_at_ = now;
        survey_caches(lock);
        now = BootClock::now();
    }
    if (std::exchange(link_changed_, false)) core_.on_link(link_up_, now);
    if (now >= give_way_at_) {
        give_way_ = true;
        give_way_at_ = now + time_slice;
    }
    core_.close_if_due(dispatch_ended_, now);
    if (core_.closed()) return false;
    core_.advance(now);
    dial();
    carry_out_effects();
    ready = look_at_sockets();
    // Keeping an earlier time, though nothing is due then, spares the next sender from waking us for its timer.
    wakes_at_ = std::min(core_.next_deadline(), wakes_at_ > now ? wakes_at_ : never);
    const bool busy = ready[0] || ready[1] || link_changed_ || core_.may_have_eviction();
    const Instant deadline = wakes_at_;
    const Waker::Descriptors descriptors = link_->descriptors();
    const bool has_job = core_.inbox().may_have_job();
    const Waiters waiters = std::exchange(effects_.wake, {});
    lock.unlock();
    // Threads are woken outside the lock, or each would wake only to wait for it.
    if (has_job) work_.notify_one();
    notify(waiters);
    if (!busy) ready = waker_->sleep(descriptors, deadline);
    lock.lock();
    return true;
}

void Driver::on_out_of_memory() noexcept {
    core_.start_over();
    effects_.messages.clear();
    control_used_ = events_used_ = true;
    node_lock_->completer->post(effects_.completions);
    notify({.accepted = true, .settled = true, .changed = true});
}

void Driver::receive(const Ready& ready) {
    // We read few enough frames that announcers and the dispatcher soon get the lock.
    constexpr int most_at_once = 64;
    const Ready unread = std::exchange(unread_, {});
    zmq::message_t frame;
    if (ready[0] || unread[0]) {
        control_used_ = true;
        for (int read = 0; read < most_at_once && link_->receive_control(frame); ++read) {
            core_.on_control_frame(frame.to_string_view(), BootClock::now());
        }
    }
    if (ready[1] || unread[1]) {
        int read = 0;
        for (; read < most_at_once && link_->receive_events(frame); ++read) {
            core_.on_events_frame(frame.to_string_view(), BootClock::now());
        }
        events_used_ = read == most_at_once;  // A read that finds nothing is as good as a look.
    }
}

void Driver::evict(std::unique_lock<std::mutex>& lock) {
    Instant now = BootClock::now();
    for (const Instant until = now + eviction_slice; now < until;) {
        const std::optional<Job> eviction = core_.take_eviction(now);
        if (!eviction) return;
        lock.unlock();
        caches_->evict(*eviction);
        lock.lock();
        now = BootClock::now();
        core_.finish_eviction(*eviction, now);
    }
}

void Driver::survey_caches(std::unique_lock<std::mutex>& lock) {
    std::vector<UnannouncedWrite> writes;
    std::vector<CacheStatus> counters;
    if (caches_->count > 0) {
        const Grace grace = core_.grace();
        lock.unlock();
        writes = caches_->group.evict_unannounced(grace, BootClock::now());
        if (!writes.empty()) caches_->collector.wake();
        counters = caches_->group.counters();
        lock.lock();
    }
    core_.cache_reports().set_counters(std::move(counters));
    for (const UnannouncedWrite& write : writes) {
        if (!core_.cache_reports().add(write)) break;
        effects_.report(Diagnostic::Level::warning, Code::unannounced_write,
                        "the cached value of key " + quote(write.key) + " of " + quote(write.entity) +
                            " differed from the database, and no event came; see that writers announce it, spelt "
                            "as it is read, and that its loader names all that it depends on");
    }
}

void Driver::dial() {
    if (std::exchange(effects_.dial, false)) {
        link_->dial(std::exchange(had_session_, false));
        link_up_ = link_changed_ = false;
        control_used_ = true;
    }
    if (std::exchange(effects_.dial_events, false))
        core_.on_events_address(link_->dial_events(core_.session().welcome().events));
    if (link_->connect()) control_used_ = events_used_ = true;
    watch_handshakes();
    if (link_->trouble() == link_trouble_) return;
    link_trouble_ = link_->trouble();
    if (!link_trouble_.empty()) effects_.report(Diagnostic::Level::warning, Code::unavailable, link_trouble_);
    effects_.wake.changed = true;
}

void Driver::watch_handshakes() {
    const HandshakeWatch::Failure failure = link_->handshake_failure(core_.session().joined());
    if (failure.certain) {
        core_.on_turned_away(failure.cause);
    } else if (!failure.cause.empty() && core_.session().rejection().empty() &&
               failed_handshake_.text != failure.cause.text) {
        failed_handshake_ = failure.cause;
        effects_.wake.changed = true;
        effects_.report(Diagnostic::Level::warning, failed_handshake_.code, describe_failed_handshake());
    }
}

std::string Driver::describe_failed_handshake() const {
    return "the handshake with " + link_->broker() + " failed: " + failed_handshake_.text;
}

Driver::Ready Driver::look_at_sockets() {
    Ready ready{};
    if (std::exchange(control_used_, false)) {
        const Link::Readiness control = link_->control_readiness();
        ready[0] = control.input;
        if (std::exchange(link_up_, control.up) != control.up) link_changed_ = true;
    }
    if (std::exchange(events_used_, false)) ready[1] = link_->has_events();
    return ready;
}

void Driver::flush() {
    if (core_.closed()) return;
    try {
        core_.advance(BootClock::now());
        carry_out_effects();
    } catch (const std::bad_alloc&) {
        // The caller's change has been made, so it must not be told otherwise.
        on_out_of_memory();
        waker_->wake();
        return;
    }
    notify(std::exchange(effects_.wake, {}));
    if (core_.inbox().may_have_job() && !node_lock_->inside_listener()) work_.notify_one();
    const Ready ready = look_at_sockets();
    unread_ = {unread_[0] || ready[0], unread_[1] || ready[1], false};
    if (ready[0] || ready[1] || link_changed_ || effects_.dial || effects_.dial_events || core_.may_have_eviction() ||
        core_.next_deadline() < wakes_at_) {
        wakes_at_ = std::min(wakes_at_, core_.next_deadline());
        waker_->wake();
    }
}

void Driver::carry_out_effects() {
    for (const TopicChange& change : effects_.topics) link_->change(change);
    events_used_ = events_used_ || !effects_.topics.empty();
    effects_.topics.clear();
    for (const NodeMessage& message : effects_.messages) link_->send(message);
    control_used_ = control_used_ || !effects_.messages.empty();
    effects_.messages.clear();
    if (!effects_.completions.empty()) node_lock_->completer->post(effects_.completions);

    if (effects_.wake.changed) describe_connection();
    post_all(effects_.diagnostics, *notifier_);
    post_all(effects_.failures, *notifier_);
    post_all(effects_.freshness, *notifier_);
    for (Report& report : effects_.reports) queries_.on_report(std::move(report));
    effects_.wake.changed = effects_.wake.changed || !effects_.reports.empty();
    effects_.reports.clear();
}

void Driver::notify(const Waiters& waiters) {
    if (waiters.accepted) node_lock_->accepted.notify_all();
    if (waiters.settled) node_lock_->settled.notify_all();
    if (waiters.changed) node_lock_->changed.notify_all();
}

void Driver::describe_connection() {
    const Session& session = core_.session();
    const std::string& stall = core_.outbox().stall();
    node_lock_->stall =
        stall.empty() ? Reason{} : Reason{Code::store_failed, "the broker waits for its store: " + stall};
    Reason& why = node_lock_->not_connected;
    if (session.joined()) {
        if (!why.empty()) effects_.report(Diagnostic::Level::info, Code::none, "connected to " + link_->broker());
        had_session_ = true;
        why = failed_handshake_ = {};
    } else if (!session.rejection().empty()) {
        why = {session.rejection().code, "refused by " + link_->broker() + ": " + session.rejection().text};
    } else if (!failed_handshake_.empty()) {
        why = {failed_handshake_.code, describe_failed_handshake()};
    } else if (session.standbys() > 0) {
        why = {Code::no_leader,
               "no leader answers at " + brokers_ + "; a standby says: " + printable(session.standby().reason)};
    } else {
        why = link_trouble_.empty() ? Reason{Code::no_answer, "no answer from " + brokers_}
                                    : Reason{Code::unavailable, link_trouble_};
    }
}

void Driver::set_cut_off(bool cut_off) {
    if (core_.closed()) return;
    link_->set_cut_off(cut_off);
    link_changed_ = true;  // The session then greets the broker at once.
    waker_->wake();
}

void Driver::begin_closing(Instant deadline) {
    core_.begin_closing(deadline);
    work_.notify_all();
    node_lock_->changed.notify_all();
    waker_->wake();
}

void Driver::on_dispatch_ended() {
    dispatch_ended_ = true;
    waker_->wake();
}

}  // namespace wipecast::detail
