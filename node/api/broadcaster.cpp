#include <wipecast/broadcaster.hpp>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"
#include "node/runtime/node.hpp"

namespace wipecast {
namespace {

using detail::Registration;
using detail::registration_for;

Action checked(Action action) {
    if (action > Action::drop) throw InvalidInput("unknown action; use create, update or drop");
    return action;
}

}  // namespace

Broadcaster::Broadcaster(const Options& options) : node_(std::make_shared<detail::Node>(*this, options)) {
    node_->start();
}

Broadcaster::~Broadcaster() { node_->release(); }

Ticket Broadcaster::announce(std::string_view entity, Action action, std::string_view key) {
    return node_->announce(entity, {static_cast<std::uint8_t>(checked(action)), {key.data(), key.size()}});
}

Ticket Broadcaster::announce_reset(std::string_view entity) {
    return node_->announce(entity, {detail::reset_code, {}});
}

Ticket Broadcaster::sync(const std::vector<std::string>& entities) { return node_->sync(entities); }

Subscription Broadcaster::on(std::string_view entity, EventHandler on_event, ResetHandler on_reset) {
    auto registration =
        registration_for(Registration::Kind::on, {std::string(entity)}, std::move(on_event), std::move(on_reset));
    node_->add(registration);
    return {node_, std::move(registration)};
}

Subscription Broadcaster::watch(const std::vector<std::string>& entities, EventHandler on_event,
                                ResetHandler on_reset) {
    auto registration = registration_for(Registration::Kind::watch, entities, std::move(on_event), std::move(on_reset));
    node_->add(registration);
    return {node_, std::move(registration)};
}

Subscription Broadcaster::on(std::string_view entity, EventHandler on_event, ResetHandler on_reset, NoWait /*tag*/) {
    auto registration =
        registration_for(Registration::Kind::on, {std::string(entity)}, std::move(on_event), std::move(on_reset));
    node_->add(registration, detail::Node::Wait::no);
    return {node_, std::move(registration)};
}

Subscription Broadcaster::watch(const std::vector<std::string>& entities, EventHandler on_event, ResetHandler on_reset,
                                NoWait /*tag*/) {
    auto registration = registration_for(Registration::Kind::watch, entities, std::move(on_event), std::move(on_reset));
    node_->add(registration, detail::Node::Wait::no);
    return {node_, std::move(registration)};
}

bool Broadcaster::register_listener(std::shared_ptr<Listener> listener, const std::vector<std::string>& entities) {
    return node_->add(registration_for(Registration::Kind::normal, entities, std::move(listener)));
}

bool Broadcaster::register_static_listener(std::shared_ptr<Listener> listener,
                                           const std::vector<std::string>& entities) {
    return node_->add(registration_for(Registration::Kind::fixed, entities, std::move(listener)));
}

bool Broadcaster::unregister_listener(const std::shared_ptr<Listener>& listener) {
    return listener && node_->remove(*listener);
}

void Broadcaster::notify(std::string_view entity, Action action, std::string_view key) {
    node_->notify(entity, checked(action), key, true);
}

void Broadcaster::notify_non_static(std::string_view entity, Action action, std::string_view key) {
    node_->notify(entity, checked(action), key, false);
}

void Broadcaster::notify_clear_all() { notify(built_in::all, Action::update, built_in::all); }

void Broadcaster::notify_project_schema(std::string_view project) {
    notify(built_in::project_schema, Action::update, project);
}

void Broadcaster::notify_project_data(std::string_view project) {
    notify(built_in::project_data, Action::update, project);
}

void Broadcaster::notify_project_acl(std::string_view project) {
    notify(built_in::project_acl, Action::update, project);
}

bool Broadcaster::fresh(std::string_view entity) const { return node_->fresh(entity); }

bool Broadcaster::wait_fresh(std::chrono::milliseconds timeout) const { return node_->wait_fresh(timeout); }

Status Broadcaster::status(std::chrono::milliseconds timeout) const {
    detail::Report report = node_->ask(detail::Subject::status, timeout);
    return {.broker = std::move(report.broker),
            .nodes = std::move(report.nodes),
            .lost = std::move(report.lost),
            .sources = std::move(report.sources)};
}

std::vector<Failure> Broadcaster::failures(std::chrono::milliseconds timeout) const {
    return node_->ask(detail::Subject::failures, timeout).failures;
}

void Broadcaster::read_log(const LogFilter& filter, const std::function<void(const LoggedEvent&)>& take,
                           std::chrono::milliseconds timeout) const {
    if (!filter.entity.empty()) check_entity(filter.entity);
    if (filter.key) check_key(*filter.key);
    detail::LogSearch search{.entity = filter.entity,
                             .by_key = filter.key.has_value(),
                             .key = filter.key.value_or(""),
                             .since = std::chrono::floor<detail::Millis>(detail::bounded(filter.since))};
    do {
        const detail::Report report = node_->ask(detail::Subject::log, timeout, search);
        for (const LoggedEvent& event : report.events) take(event);
        search = report.search;
    } while (search.position <= search.through);
}

void Broadcaster::forget(std::string_view name, std::chrono::milliseconds timeout) {
    if (name.empty() || name.size() > limits::max_name_bytes || !detail::is_utf8(name)) {
        throw InvalidInput("a node's name is 1 to " + std::to_string(limits::max_name_bytes) + " bytes of UTF-8");
    }
    std::ignore = node_->ask(detail::Subject::forget, timeout, {.entity = std::string(name)});
}

std::size_t Broadcaster::close(std::chrono::milliseconds timeout) { return node_->close(timeout); }

std::size_t Broadcaster::close() { return close(node_->drain_timeout()); }

const std::string& Broadcaster::name() const { return node_->name(); }

}  // namespace wipecast
