#include "node/runtime/dispatcher.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <new>
#include <typeinfo>

#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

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
            std::exception_ptr error;
            try {
                error = deliver_notification(*notification.event, notification.with_static);
            } catch (const std::bad_alloc&) {
                error = std::current_exception();
            }
            lock.lock();
            notification.error = std::move(error);
            notification.done = true;
            notifications_.pop_front();
            node_lock_->changed.notify_all();
            if (stopping_) break;
        }
        if (const std::optional<Job> job = driver_->take_job()) {
            run_job(*job, lock);
        } else if (notifications_.empty()) {
            driver_->work().wait(lock);
        }
    }
    for (Notification* notification : notifications_) notification->done = true;
    notifications_.clear();
    node_lock_->changed.notify_all();
    const Registrations released = listeners_->take_all();
    driver_->on_dispatch_ended();
    lock.unlock();
}

void Dispatcher::run_job(const Job& job, std::unique_lock<std::mutex>& lock) {
    try {
        JobResult result = deliver(job, lock);
        lock.lock();
        driver_->change()->finish(job, std::move(result), BootClock::now());
    } catch (const std::bad_alloc&) {
        // We cannot say which listeners have had what.
        if (!lock.owns_lock()) lock.lock();
        driver_->change()->start_over();
    }
}

JobResult Dispatcher::deliver(const Job& job, std::unique_lock<std::mutex>& lock) {
    JobDelivery delivery(job,
                         *listeners_);  // It may come to hold a listener's last reference, so it outlasts the lock.
    lock.unlock();
    ListenerInvoker invoker(*owner_, *node_lock_);
    if (job.reset) {
        invoker.call_reset(delivery.listeners(), {.entity = job.entity, .reason = job.reset->reason});
        delivery.next(!invoker.threw().empty(), false);
    } else {
        deliver_events(job, delivery, invoker);
    }
    return {.done = delivery.done(), .threw = invoker.threw(), .trouble = invoker.trouble()};
}

void Dispatcher::deliver_events(const Job& job, JobDelivery& delivery, ListenerInvoker& invoker) {
    const Batch& batch = job.batch;
    const bool built_in = is_built_in(batch.entity);
    event_.entity = batch.entity;
    event_.origin = batch.origin;
    event_.own = batch.origin_id == node_id_;
    event_.sequence = job.from.value();
    BlockReader reader(*batch.block, job.from - batch.first);
    std::atomic<bool>& give_way = driver_->give_way();
    give_way.store(false, std::memory_order_relaxed);
    const Registrations& listeners = delivery.listeners();
    do {
        const PackedEvent packed{.code = reader.next(event_.key)};
        if (packed.is_reset()) {
            invoker.call_reset(listeners, {.entity = batch.entity, .reason = "announced by " + batch.origin});
        } else {
            event_.action = packed.action();
            built_in ? deliver_built_in(invoker, listeners, event_) : invoker.call(listeners, event_);
        }
        ++event_.sequence;
    } while (delivery.next(!invoker.threw().empty(),
                           give_way.load(std::memory_order_relaxed) || stopping_.load(std::memory_order_relaxed)));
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
    std::unique_lock lock(node_lock_->mutex);
    Registrations listeners = listeners_->listeners_of(event.entity);
    lock.unlock();
    if (!with_static)
        std::erase_if(listeners, [](const auto& listener) { return listener->kind == Registration::Kind::fixed; });
    ListenerInvoker invoker(*owner_, *node_lock_);
    is_built_in(event.entity) ? deliver_built_in(invoker, listeners, event) : invoker.call(listeners, event);
    return invoker.first_error();
}

void Dispatcher::deliver_built_in(ListenerInvoker& invoker, const Registrations& listeners, const Event& event) {
    Registrations dropped;
    if (event.entity == built_in::all) {
        dropped.reserve(listeners.size());
        const std::lock_guard lock(node_lock_->mutex);
        for (const std::shared_ptr<Registration>& listener : listeners) {
            if (listener->kind != Registration::Kind::normal || !listener->active) continue;
            listener->leaving = true;
            dropped.push_back(listener);
        }
    }
    try {
        for (const std::shared_ptr<Registration>& listener : listeners) invoker.call_built_in(*listener, event);
    } catch (const std::bad_alloc&) {
        finish_clear_all(dropped, nullptr);
        throw;
    }
    if (!dropped.empty()) finish_clear_all(dropped, &invoker.threw());
}

void Dispatcher::finish_clear_all(const Registrations& dropped, const std::vector<ListenerId>* threw) {
    const std::lock_guard lock(node_lock_->mutex);
    const Driver::Change change = driver_->change();
    // This loop needs no memory, so no listener is left halfway out.
    for (const std::shared_ptr<Registration>& listener : dropped) {
        if (!listener->active) {
            listener->leaving = false;
            continue;
        }
        const bool replaced = listeners_->count_of(*listener->listener) > 1;
        // One that has not cleared anything stays, to be called again.
        const bool stays = !replaced && (threw == nullptr || listener->is_among(*threw));
        if (!stays) listeners_->remove(*listener, *change, BootClock::now());
        listener->leaving = !stays && !replaced;
    }
    std::string deaf;
    for (const std::shared_ptr<Registration>& listener : dropped) {
        if (listener->leaving) deaf += (deaf.empty() ? "" : "; ") + description_of(*listener);
    }
    if (deaf.empty()) return;
    change.warn(
        Code::listener_failed,
        "\"all\" unregistered these listeners, which did not register again in on_clear_all and hear no more: " + deaf);
}

}  // namespace wipecast::detail
