#include "node/runtime/dispatcher.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <typeinfo>

#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

bool is_among(const std::vector<ListenerId>& ids, const Registration& listener) {
    return std::ranges::find(ids, listener.id) != ids.end();
}

/// When delivery begins late or anew, `all` and each entity owe a reset, and most listeners need only one of them.
bool hears_joining_reset(const Registration& listener, std::string_view entity) {
    if (entity != built_in::all) return !listener.every;
    return listener.kind != Registration::Kind::on || is_built_in(listener.entities.front());
}

std::string description_of(const Registration& registration) {
    const Listener& listener = *registration.listener;
    const char* mangled = typeid(listener).name();
    const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                           std::free);
    std::string text = name ? name.get() : mangled;
    const char* separator = " of ";
    for (const std::string& entity : registration.entities) text += std::exchange(separator, ", ") + quote(entity);
    return text;
}

}  // namespace

void Dispatcher::run() {
    node_lock_->dispatch_thread = std::this_thread::get_id();
    std::unique_lock lock(node_lock_->mutex);
    while (!stopping_) {
        if (!notifications_.empty()) {
            Notification& notification = *notifications_.front();
            lock.unlock();
            std::exception_ptr error = deliver_notification(*notification.event, notification.with_static);
            lock.lock();
            notification.error = std::move(error);
            notification.done = true;
            notifications_.pop_front();
            node_lock_->changed.notify_all();
            if (stopping_) break;
        }
        const std::optional<Job> job = driver_->core().inbox().take_job();
        if (!job) {
            driver_->flush();
            if (notifications_.empty() && !driver_->core().inbox().may_have_job()) driver_->work().wait(lock);
            continue;
        }
        Registrations listeners = listeners_->listeners_of(job->entity);
        const std::uint64_t version = listeners_->version();
        lock.unlock();
        caches_->evict(*job);
        JobResult result = job->reset ? deliver_reset(*job, listeners) : deliver_events(*job, listeners, version);
        listeners.clear();  // A listener's last reference must go outside the lock.
        lock.lock();
        driver_->core().inbox().finish(*job, std::move(result), BootClock::now());
        if (driver_->core().inbox().may_have_job()) driver_->flush();
    }
    for (Notification* notification : std::exchange(notifications_, {})) notification->done = true;
    node_lock_->changed.notify_all();
    const Registrations released = listeners_->take_all();
    driver_->on_dispatch_ended();
    lock.unlock();
}

Registrations Dispatcher::listeners_of(std::string_view entity) {
    const std::lock_guard lock(node_lock_->mutex);
    return listeners_->listeners_of(entity);
}

JobResult Dispatcher::deliver_reset(const Job& job, const Registrations& listeners) {
    ListenerInvoker invoker(*owner_, *node_lock_);
    const Reset reset{.entity = job.entity, .reason = job.reset->reason};
    for (const std::shared_ptr<Registration>& listener : listeners) {
        if (job.reset->only_joining && !hears_joining_reset(*listener, job.entity)) continue;
        if (job.only.empty() || is_among(job.only, *listener)) invoker.call_reset(*listener, reset);
    }
    return {.done = invoker.threw().empty() ? 1U : 0U, .threw = invoker.threw(), .trouble = invoker.trouble()};
}

JobResult Dispatcher::deliver_events(const Job& job, Registrations& listeners, std::uint64_t version) {
    const Batch& batch = job.batch;
    const bool built_in = is_built_in(batch.entity);
    event_.entity = batch.entity;
    event_.origin = batch.origin;
    event_.own = batch.origin_id == node_id_;
    event_.sequence = job.from.value();
    BlockReader reader(*batch.block, job.from - batch.first);
    std::atomic<bool>& give_way = driver_->give_way();
    give_way.store(false, std::memory_order_relaxed);
    // A second try is for one event, since the listeners that had it the first time are left out.
    const bool second_try = !job.only.empty();
    if (second_try) std::erase_if(listeners, [&](const auto& listener) { return !is_among(job.only, *listener); });

    ListenerInvoker invoker(*owner_, *node_lock_);
    while (true) {
        const PackedEvent packed{.code = reader.next(event_.key)};
        if (packed.is_reset()) {
            const Reset reset{.entity = batch.entity, .reason = "announced by " + batch.origin};
            for (const std::shared_ptr<Registration>& listener : listeners) invoker.call_reset(*listener, reset);
        } else {
            event_.action = packed.action();

            if (built_in) {
                deliver_built_in(invoker, listeners, event_);
            } else {
                for (const std::shared_ptr<Registration>& listener : listeners) invoker.call(*listener, event_);
            }
        }
        if (!invoker.threw().empty()) break;
        ++event_.sequence;
        if (reader.done() || second_try || listeners_->version() != version ||
            give_way.load(std::memory_order_relaxed) || stopping_.load(std::memory_order_relaxed)) {
            break;
        }
    }
    return {.done = event_.sequence - job.from.value(), .threw = invoker.threw(), .trouble = invoker.trouble()};
}

void Dispatcher::notify(const Event& event, bool with_static) {
    Notification notification{.event = &event, .with_static = with_static};
    if (node_lock_->inside_listener()) {
        notification.error = deliver_notification(event, with_static);
    } else if (std::unique_lock lock(node_lock_->mutex); !stopping_) {
        notifications_.push_back(&notification);
        driver_->work().notify_one();
        node_lock_->changed.wait(lock, [&] { return notification.done; });
    }
    if (notification.error) std::rethrow_exception(notification.error);
}

std::exception_ptr Dispatcher::deliver_notification(const Event& event, bool with_static) {
    caches_->evict(event.entity, PackedEvent{.key = event.key});
    Registrations listeners = listeners_of(event.entity);
    if (!with_static)
        std::erase_if(listeners, [](const auto& listener) { return listener->kind == Registration::Kind::fixed; });
    ListenerInvoker invoker(*owner_, *node_lock_);
    if (is_built_in(event.entity)) {
        deliver_built_in(invoker, listeners, event);
    } else {
        for (const std::shared_ptr<Registration>& listener : listeners) invoker.call(*listener, event);
    }
    return invoker.first_error();
}

void Dispatcher::deliver_built_in(ListenerInvoker& invoker, const Registrations& listeners, const Event& event) {
    Registrations dropped;
    if (event.entity == built_in::all) {
        const std::lock_guard lock(node_lock_->mutex);
        for (const std::shared_ptr<Registration>& listener : listeners) {
            if (listener->kind != Registration::Kind::normal || !listener->active) continue;
            listener->leaving = true;
            dropped.push_back(listener);
        }
    }
    for (const std::shared_ptr<Registration>& listener : listeners) invoker.call_built_in(*listener, event);
    if (!dropped.empty()) finish_clear_all(dropped, invoker.threw());
}

void Dispatcher::finish_clear_all(const Registrations& dropped, const std::vector<ListenerId>& threw) {
    const std::lock_guard lock(node_lock_->mutex);
    std::string deaf;
    for (const std::shared_ptr<Registration>& listener : dropped) {
        if (!listener->active) continue;
        const bool replaced = listeners_->registrations_of(*listener->listener).size() > 1;
        if (!replaced && is_among(threw, *listener)) {
            listener->leaving = false;  // It has not cleared anything, so it stays to be called again.
            continue;
        }
        if (!replaced) deaf += (deaf.empty() ? "" : "; ") + description_of(*listener);
        listeners_->remove(*listener, BootClock::now());
    }
    if (!deaf.empty()) {
        driver_->core().effects().report(
            Diagnostic::Level::warning, Code::listener_failed,
            "\"all\" unregistered these listeners, which did not register again in on_clear_all and hear no more: " +
                deaf);
    }
    driver_->flush();
}

}  // namespace wipecast::detail
