#include "node/runtime/node.hpp"

#include <unistd.h>

#include <algorithm>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>
#include <wipecast/text.hpp>

#include "lib/net/host_name.hpp"
#include "lib/os/random.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

Hello identity_of(const Options& options) {
    if (options.name.size() > limits::max_name_bytes) {
        throw InvalidInput("name is " + std::to_string(options.name.size()) + " bytes and the limit is " +
                               std::to_string(limits::max_name_bytes),
                           Code::over_limit);
    }
    if (!is_utf8(options.name)) throw InvalidInput("name " + quote(options.name) + " is not valid UTF-8");
    if (options.outbox_events == 0 || options.outbox_bytes == 0) throw InvalidInput("the outbox must have some room");
    if (options.durable && options.name.empty())
        throw InvalidInput("a durable node needs a name, by which it is remembered");
    if (options.durable && options.observer) throw InvalidInput("an observer cannot be durable");
    const std::string host = host_name();
    return {.id = random_id(),
            .name = options.name.empty() ? host + '-' + std::to_string(getpid()) : options.name,
            .host = host,
            .observer = options.observer,
            .revision = protocol_revision,
            .durable = options.durable};
}

}  // namespace

Node::Node(Broadcaster& owner, const Options& options)
    : identity_(identity_of(options)),
      when_full_(options.when_full),
      full_timeout_(options.full_timeout),
      drain_timeout_(options.drain_timeout),
      node_lock_(std::make_shared<NodeLock>()),
      notifier_(options, node_lock_->completer),
      driver_(options,
              {.identity = identity_,
               .secret = random_id(),
               .has_key = !options.secret_key.empty(),
               .outbox = {.events = options.outbox_events, .bytes = options.outbox_bytes},
               .inbox_bytes = options.inbox_bytes,
               .new_outcome = [lock = node_lock_] { return std::make_shared<TicketState>(lock); },
               .collapse_after = options.collapse_after},
              *node_lock_, notifier_, caches_),
      dispatcher_(owner, identity_.id, *node_lock_, driver_, listeners_, caches_) {}

Ticket Node::announce(std::string_view entity, const PackedEvent& event) {
    const std::uint8_t code = event.code;
    const std::string_view key(event.key.data(), event.key.size());
    if (key.size() > limits::max_key_bytes || !is_plain_ascii(key)) check_key(key);
    if (inherited()) return {};
    if (caches_.count > 0) caches_.evict(entity, PackedEvent{code, key});
    Lock lock(node_lock_->mutex);
    if (core().outbox().full()) [[unlikely]]
        wait_for_room(lock);
    if (core().closed()) return announce_when_closed(lock, entity, {code, key});
    Claim claim = driver_.announce(entity, {code, key});
    return {std::static_pointer_cast<TicketState>(std::move(claim.outcome)), claim.index};
}

Ticket Node::sync(std::vector<std::string> entities) {
    if (inherited()) return {};
    const Lock lock(node_lock_->mutex);
    if (core().closed()) return {};
    return {std::static_pointer_cast<TicketState>(driver_.change()->sync(std::move(entities)).outcome), 0};
}

void Node::with_sources(const std::function<void(Sources&)>& use) {
    if (inherited()) return;
    const Lock lock(node_lock_->mutex);
    use(driver_.change()->sources());
}

void Node::wait_for_room(Lock& lock) {
    if (when_full_ != WhenFull::wait || node_lock_->inside_listener()) return;
    const auto has_room = [&] { return core().closed() || !core().outbox().full(); };
    if (node_lock_->accepted.wait_for(lock, bounded(full_timeout_.value_or(Millis::max())), has_room)) return;
    if (const Reason& why = node_lock_->why_unaccepted(); !why.empty()) throw Unavailable(why.text, why.code);
    throw Unavailable("the broker has accepted nothing for " + format_duration(full_timeout_.value_or(Millis{})),
                      Code::timed_out);
}

void Node::notify(std::string_view entity, Action action, std::string_view key, bool with_static) {
    check_entity(entity);
    check_key(key);
    if (inherited()) return;
    dispatcher_.notify(
        {.entity = std::string(entity), .action = action, .key = std::string(key), .origin = name(), .own = true},
        with_static);
}

bool Node::add(const std::shared_ptr<Registration>& registration, Wait wait) {
    if (inherited()) return false;
    Lock lock(node_lock_->mutex);
    if (core().closing()) return false;
    if (registration->listener) {
        for (const std::shared_ptr<Registration>& earlier : listeners_.registrations_of(*registration->listener)) {
            if (!earlier->leaving) return false;
            registration->id = earlier->id;  // So that a second try of the `all` event finds it.
        }
    }
    const Instant began = BootClock::now();
    listeners_.add(registration, *driver_.change(), began);
    if (wait == Wait::no) {
        driver_.change()->skip_barrier(registration->entities, registration->every);
        return true;
    }
    while (registration->active && !core().closing()) {
        const Barrier barrier =
            driver_.change()->pass_barrier(registration->entities, registration->every, began, BootClock::now());
        if (barrier.state != Barrier::State::waiting) break;
        node_lock_->changed.wait_for(lock, barrier.until - BootClock::now());
    }
    return true;
}

void Node::remove(const std::shared_ptr<Registration>& registration) {
    if (inherited()) return;
    Lock lock(node_lock_->mutex);
    remove(lock, {&registration, 1});
}

bool Node::remove(const Listener& listener) {
    if (inherited()) return false;
    Registrations found;
    Lock lock(node_lock_->mutex);
    found = listeners_.registrations_of(listener);
    const bool was_registered =
        std::ranges::any_of(found, [](const auto& registration) { return !registration->leaving; });
    // A registration that another thread, or the listener itself, has removed may still be running.
    std::ranges::copy(listeners_.removed_of(listener), std::back_inserter(found));
    remove(lock, found);
    // While we waited, the listener may have registered again from on_clear_all.
    for (Registrations again; !(again = listeners_.registrations_of(listener)).empty();) {
        std::ranges::copy(again, std::back_inserter(found));
        remove(lock, again);
    }
    return was_registered;
}

void Node::remove(Lock& lock, std::span<const std::shared_ptr<Registration>> registrations) {
    for (const std::shared_ptr<Registration>& registration : registrations)
        listeners_.remove(*registration, *driver_.change(), BootClock::now());
    if (node_lock_->inside_listener()) return;
    node_lock_->changed.wait(lock, [&] {
        return std::ranges::all_of(registrations, [](const auto& registration) {
            return registration->calls == 0 || !registration->removal_waits;
        });
    });
}

Hold Node::hold(std::string_view entity) {
    if (inherited()) return {};
    const Lock lock(node_lock_->mutex);
    return driver_.change()->hold(entity);
}

void Node::release(const Hold& hold) {
    if (inherited()) return;
    const Lock lock(node_lock_->mutex);
    driver_.change()->release(hold, BootClock::now());
}

std::vector<Event> Node::upcoming(std::string_view entity, Sequence after, std::size_t most) {
    if (inherited()) return {};
    const Lock lock(node_lock_->mutex);
    return core().inbox().upcoming(entity, after, most);
}

bool Node::fresh(std::string_view entity) {
    if (inherited()) return false;
    const Lock lock(node_lock_->mutex);
    return !core().closing() && core().freshness().fresh_until(entity) > BootClock::now();
}

bool Node::fresh(const Registration& registration) {
    if (inherited()) return false;
    const Lock lock(node_lock_->mutex);
    const FreshnessMonitor& freshness = core().freshness();
    if (registration.every && !freshness.all_fresh(BootClock::now())) return false;
    Instant until = freshness.fresh_until(built_in::all);
    for (const std::string& entity : registration.entities) until = std::min(until, freshness.fresh_until(entity));
    return registration.active && !core().closing() && until > BootClock::now();
}

std::vector<std::shared_ptr<const FreshUntil>> Node::freshness_of(const Registration& registration) {
    const Lock lock(node_lock_->mutex);
    if (!registration.active || core().closing()) return {};
    return driver_.change()->share_freshness(registration.entities);
}

bool Node::wait_fresh(Millis timeout) {
    if (inherited()) return false;
    if (node_lock_->inside_listener())
        throw UsageError("wait_fresh inside a listener would block the delivery that it waits for");
    Lock lock(node_lock_->mutex);
    const auto is_ready = [&] {
        if (identity_.observer || core().inbox().streams().empty()) return core().subscriber().confirmed();
        return core().freshness().all_fresh(BootClock::now());
    };
    return node_lock_->changed.wait_for(lock, bounded(timeout), [&] { return core().closing() || is_ready(); }) &&
           !core().closing();
}

void Node::set_cut_off(bool cut_off) {
    if (inherited()) return;
    const Lock lock(node_lock_->mutex);
    driver_.set_cut_off(cut_off);
}

Report Node::ask(Subject subject, Millis timeout, const LogSearch& search) {
    if (inherited()) throw Unavailable("this node belongs to the parent process", Code::closed);
    const Instant deadline = BootClock::now() + bounded(timeout);
    const auto left = [&] { return std::max(deadline - BootClock::now(), Duration::zero()); };
    Lock lock(node_lock_->mutex);
    const Session& session = core().session();
    // Whoever names one broker asks about that one. We wait for several answers, as its name may have other addresses.
    const auto only_stands_by = [&, enough = session.standbys() + 4] {
        return subject == Subject::status && session.standbys() >= enough &&
               driver_.brokers().find(',') == std::string::npos;
    };
    for (std::uint64_t tries = 0;; ++tries) {
        node_lock_->changed.wait_for(lock, left(), [&] {
            return core().closed() || session.joined() || !session.rejection().empty() || only_stands_by();
        });
        if (core().closed()) throw Unavailable("the node is closed", Code::closed);
        if (only_stands_by()) return {.broker = session.standby()};
        if (!session.joined()) throw Unavailable(node_lock_->not_connected.text, node_lock_->not_connected.code);
        const std::uint64_t id = driver_.queries().open();
        driver_.change()->ask({.id = id, .subject = subject, .search = search});
        node_lock_->changed.wait_for(lock, std::min(left(), backoff(Millis(500), tries)),
                                     [&] { return core().closed() || driver_.queries().answered(id); });
        Report report = driver_.queries().close(id);
        if (!report.refusal.empty()) {
            throw Unavailable("refused by " + driver_.brokers() + ": " + printable(report.refusal),
                              report.code == Code::none ? Code::refused : report.code);
        }
        if (report.last) return report;
        if (left() == Duration::zero()) throw Unavailable("no answer from " + driver_.brokers(), Code::no_answer);
    }
}

}  // namespace wipecast::detail
