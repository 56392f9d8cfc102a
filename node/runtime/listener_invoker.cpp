#include "node/runtime/listener_invoker.hpp"

#include <utility>

namespace wipecast::detail {

void ListenerInvoker::enter(Registration& listener) {
    leave();
    ++listener.calls;
    entered_ = &listener;
}

void ListenerInvoker::leave() {
    Registration* listener = std::exchange(entered_, nullptr);
    if (listener == nullptr) return;
    --listener->calls;
    if (listener->active) return;
    const std::lock_guard lock(node_lock_->mutex);
    node_lock_->changed.notify_all();
}

void ListenerInvoker::call_built_in(Registration& listener, const Event& event) {
    if (listener.kind == Registration::Kind::on && listener.entities.front() != event.entity) {
        call_reset(listener, {event.entity, "an event of " + event.entity + " was announced"});
        return;
    }
    attempt(listener, [&] {
        if (!listener.listener) {
            listener.on_event(event);
        } else if (event.entity == built_in::all) {
            listener.listener->on_clear_all(*owner_);
        } else if (event.entity == built_in::project_schema) {
            listener.listener->on_project_schema_change(*owner_, event.key);
        } else if (event.entity == built_in::project_data) {
            listener.listener->on_project_data_change(*owner_, event.key);
        } else {
            listener.listener->on_project_acl_change(*owner_, event.key);
        }
    });
}

void ListenerInvoker::call_reset(Registration& listener, const Reset& reset) {
    attempt(listener, [&] {
        if (listener.listener) {
            listener.listener->on_reset(*owner_, reset);
        } else if (listener.kind == Registration::Kind::on) {
            listener.on_reset({listener.entities.front(), reset.reason});
        } else {
            listener.on_reset(reset);
        }
    });
}

std::string ListenerInvoker::trouble() const {
    try {
        if (first_error_) std::rethrow_exception(first_error_);
    } catch (const std::exception& error) {
        return error.what();
    } catch (...) {
        return "an exception that is not a std::exception";
    }
    return {};
}

}  // namespace wipecast::detail
