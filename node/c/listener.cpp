#include <mutex>
#include <utility>

#include <wipecast/error.hpp>

#include "lib/text/utf8.hpp"
#include "node/c/boundary.hpp"
#include "node/c/handles.hpp"

using namespace wipecast::detail;

/// Passes each call to the host. A diagnostic shows this class's name, so it is the one that the host's user knows.
class Listener final : public wipecast::Listener {
public:
    Listener(std::shared_ptr<Calls> calls, wipecast_tag tag) : calls_(std::move(calls)), callee_{tag} {}

    void call(const wipecast::Event& event) {
        calls_->make(callee_, make_notice({.kind = WIPECAST_NOTICE_EVENT,
                                           .number = event.sequence,
                                           .action = static_cast<wipecast_action>(event.action),
                                           .own = event.own ? 1 : 0},
                                          {event.entity, event.key, event.origin}));
    }
    void call(const wipecast::Reset& reset) {
        calls_->make(callee_,
                     make_notice({.kind = WIPECAST_NOTICE_RESET}, {.entity = reset.entity, .message = reset.reason}));
    }
    void cancel() { calls_->cancel(callee_); }
    [[nodiscard]] bool cancelled() const { return callee_.cancelled; }

    void on_entity_change(wipecast::Broadcaster& /*node*/, const wipecast::Event& event) override { call(event); }
    void on_reset(wipecast::Broadcaster& /*node*/, const wipecast::Reset& reset) override { call(reset); }
    void on_clear_all(wipecast::Broadcaster& /*node*/) override {
        call(wipecast::built_in::all, wipecast::built_in::all);
    }
    void on_project_schema_change(wipecast::Broadcaster& /*node*/, std::string_view project) override {
        call(wipecast::built_in::project_schema, project);
    }
    void on_project_data_change(wipecast::Broadcaster& /*node*/, std::string_view project) override {
        call(wipecast::built_in::project_data, project);
    }
    void on_project_acl_change(wipecast::Broadcaster& /*node*/, std::string_view project) override {
        call(wipecast::built_in::project_acl, project);
    }

private:
    void call(std::string_view entity, std::string_view key) {
        call(wipecast::Event{.entity = std::string(entity), .key = std::string(key)});
    }

    std::shared_ptr<Calls> calls_;
    Calls::Callee callee_;
};

struct wipecast_listener {  // NOLINT(readability-identifier-naming)
    /// Both are null while it is not registered. An event of `all` leaves them as they are.
    struct Registered {
        std::shared_ptr<::Listener> callee;
        std::shared_ptr<Registration> registration;
    };

    std::shared_ptr<HostNode> host;
    wipecast_tag tag = 0;
    mutable std::mutex mutex{};
    Registered registered{};
};

namespace {

std::shared_ptr<Registration> registration_of(std::int32_t kind, std::vector<std::string> entities,
                                              const std::shared_ptr<::Listener>& callee) {
    const auto pass_on = [callee](const auto& change) { callee->call(change); };
    switch (kind) {
        case WIPECAST_LISTEN_ON:
            if (entities.size() != 1) throw wipecast::InvalidInput("WIPECAST_LISTEN_ON takes one entity");
            return registration_for(Registration::Kind::on, entities, pass_on, pass_on);
        case WIPECAST_LISTEN_WATCH: return registration_for(Registration::Kind::watch, entities, pass_on, pass_on);
        case WIPECAST_LISTEN_NORMAL: return registration_for(Registration::Kind::normal, std::move(entities), callee);
        case WIPECAST_LISTEN_STATIC: return registration_for(Registration::Kind::fixed, std::move(entities), callee);
        default: throw wipecast::InvalidInput("unknown kind of listener");
    }
}

bool unregister(Node& node, const wipecast_listener::Registered& registered) {
    if (registered.registration->listener) return node.remove(*registered.callee);
    const bool was_registered = registered.registration->active;
    node.remove(registered.registration);
    return was_registered;
}

bool add(wipecast_listener& listener, std::int32_t kind, std::vector<std::string> entities, Node::Wait wait) {
    Node& node = *listener.host->node();
    if (node.inherited()) return false;
    std::unique_lock lock(listener.mutex);
    const wipecast_listener::Registered before = listener.registered;
    wipecast_listener::Registered next{before.callee};
    if (!next.callee) next.callee = std::make_shared<::Listener>(listener.host->calls(), listener.tag);
    next.registration = registration_of(kind, std::move(entities), next.callee);
    next.registration->removal_waits = false;
    // Only the node knows whether `all` has unregistered one of Kylin's kind.
    if (before.registration && !(before.registration->listener && next.registration->listener)) return false;
    listener.registered = next;
    // The wait for the broker must not hold up a call that unregisters.
    lock.unlock();
    bool added = false;
    const auto settle = [&] {
        lock.lock();
        if (!added && listener.registered.registration == next.registration) listener.registered = before;
        lock.unlock();
        if (next.callee->cancelled()) unregister(node, next);
    };
    try {
        added = node.add(next.registration, wait);
    } catch (...) {
        settle();
        throw;
    }
    settle();
    return added;
}

}  // namespace

wipecast_code wipecast_listener_new(wipecast_node* node, wipecast_tag tag, wipecast_listener** listener) {
    return guarded([&] { *listener = new wipecast_listener{node->host, tag}; });
}

wipecast_code wipecast_listener_register(wipecast_listener* listener, int32_t kind, const wipecast_text* entities,
                                         size_t count, int wait, int* registered) {
    return guarded([&] {
        const bool added =
            add(*listener, kind, strings_of(entities, count), wait != 0 ? Node::Wait::for_broker : Node::Wait::no);
        if (registered != nullptr) *registered = added ? 1 : 0;
    });
}

int wipecast_listener_unregister(wipecast_listener* listener) {
    if (listener->host->node()->inherited()) return 0;
    std::unique_lock lock(listener->mutex);
    const wipecast_listener::Registered registered = std::exchange(listener->registered, {});
    lock.unlock();
    if (!registered.callee) return 0;
    bool was_registered = false;
    Node& node = *listener->host->node();
    // Before the open call ends, or a durable node's cursor would pass an event that nobody applied.
    guarded([&] { was_registered = unregister(node, registered); });
    registered.callee->cancel();
    // Another thread may have been registering it.
    guarded([&] { was_registered |= unregister(node, registered); });
    return was_registered ? 1 : 0;
}

int wipecast_listener_fresh(const wipecast_listener* listener) {
    Node& node = *listener->host->node();
    if (node.inherited()) return 0;
    const std::lock_guard lock(listener->mutex);
    return listener->registered.registration && node.fresh(*listener->registered.registration) ? 1 : 0;
}

void wipecast_listener_free(wipecast_listener* listener) {
    if (listener == nullptr) return;
    wipecast_listener_unregister(listener);
    delete listener;
}

void wipecast_node_end_call(wipecast_node* node, uint64_t call, const wipecast_text* failure) {
    if (node->host->node()->inherited()) return;
    constexpr std::size_t longest = 1024;
    std::optional<std::string> why;
    if (failure != nullptr) guarded([&] { why.emplace() = fit_text(view_of(*failure), longest); });
    node->host->calls()->end(call, std::move(why));
}

wipecast_code wipecast_node_notify(wipecast_node* node, wipecast_text entity, wipecast_action action, wipecast_text key,
                                   int with_static, uint64_t inside, wipecast_tag tag) {
    return guarded([&] {
        node->host->notify({std::string(view_of(entity)), action_of(action), std::string(view_of(key))},
                           with_static != 0, inside, tag);
    });
}
