#include "node/delivery/listener_map.hpp"

#include <algorithm>
#include <new>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

namespace wipecast::detail {
namespace {

Audience audience_of(const Registrations& registrations) {
    const auto is_cache = [](const std::shared_ptr<Registration>& one) {
        return one->kind == Registration::Kind::cache;
    };
    return {.caches = std::ranges::any_of(registrations, is_cache),
            .listeners = !std::ranges::all_of(registrations, is_cache)};
}

void set_built_in_audience(const Registrations& all, NodeCore& core) {
    const Audience audience = audience_of(all);
    for (const std::string_view entity : built_in::entities) core.set_audience(entity, audience);
}

}  // namespace

void ListenerMap::add(const std::shared_ptr<Registration>& registration, NodeCore& core, Instant now) {
    const auto is_new = [&](const std::string& entity) { return !is_built_in(entity) && !by_entity_.contains(entity); };
    const std::size_t total = by_entity_.size() + std::ranges::count_if(registration->entities, is_new);
    if (total > limits::max_entities_per_node) {
        throw InvalidInput("that makes " + std::to_string(total) + " entities and the limit is " +
                               std::to_string(limits::max_entities_per_node) + " a node; watch every entity instead",
                           Code::over_limit);
    }
    if (registration->id == 0) registration->id = ++last_id_;
    // Removing must need no memory.
    if (registration->listener) removed_.reserve(removed_.size() + all_.size() + 1);
    all_.push_back(registration);
    registration->active = true;
    ++version_;
    try {
        subscribe(registration, core, now);
    } catch (const std::bad_alloc&) {
        remove(*registration, core, now);
        throw;
    }
}

void ListenerMap::subscribe(const std::shared_ptr<Registration>& registration, NodeCore& core, Instant now) {
    if (registration->kind != Registration::Kind::cache)
        core.on_new_listener(registration->entities, registration->every);
    if (all_.size() == 1) {
        for (const std::string_view entity : built_in::entities) core.subscribe(entity, now);
    }
    set_built_in_audience(all_, core);
    for (const std::string& entity : registration->entities) {
        if (is_built_in(entity)) continue;
        Registrations& hearers = by_entity_[entity];
        hearers.push_back(registration);
        core.subscribe(entity, now);
        core.set_audience(entity, audience_of(hearers));
    }
    if (registration->every) {
        every_.push_back(registration);
        core.set_every(true, now);
    }
}

void ListenerMap::remove(Registration& registration, NodeCore& core, Instant now) {
    const auto is_it = [&](const std::shared_ptr<Registration>& other) { return other.get() == &registration; };
    const auto position = std::ranges::find_if(all_, is_it);
    if (position == all_.end()) return;
    deactivate(*position);
    all_.erase(position);
    if (std::erase_if(every_, is_it) > 0 && every_.empty()) core.set_every(false, now);
    for (const std::string& entity : registration.entities) {
        const auto found = by_entity_.find(entity);
        if (found == by_entity_.end()) continue;
        std::erase_if(found->second, is_it);
        if (!found->second.empty()) {
            core.set_audience(entity, audience_of(found->second));
            continue;
        }
        by_entity_.erase(found);
        core.unsubscribe(entity);
    }
    if (all_.empty()) {
        for (const std::string_view entity : built_in::entities) core.unsubscribe(entity);
    } else {
        set_built_in_audience(all_, core);
    }
    ++version_;
}

void ListenerMap::deactivate(const std::shared_ptr<Registration>& registration) {
    registration->active = false;
    std::erase_if(removed_, [](const auto& entry) { return entry.second.expired(); });
    if (registration->listener && registration->calls > 0)
        removed_.emplace_back(registration->listener.get(), registration);
}

Registrations ListenerMap::removed_of(const Listener& listener) const {
    Registrations found;
    for (const auto& [address, removed] : removed_) {
        if (address != &listener) continue;
        if (std::shared_ptr<Registration> registration = removed.lock()) found.push_back(std::move(registration));
    }
    return found;
}

Registrations ListenerMap::take_all() {
    for (const std::shared_ptr<Registration>& registration : all_) deactivate(registration);
    every_.clear();
    by_entity_.clear();
    ++version_;
    return std::exchange(all_, {});
}

Registrations ListenerMap::listeners_of(std::string_view entity) const {
    Registrations listeners = is_built_in(entity) ? all_ : every_;
    if (const auto found = by_entity_.find(entity); found != by_entity_.end()) {
        listeners.insert(listeners.end(), found->second.begin(), found->second.end());
    }
    std::erase_if(listeners, [](const std::shared_ptr<Registration>& listener) {
        return listener->leaving || listener->kind == Registration::Kind::cache;
    });
    std::ranges::sort(listeners, {}, [](const std::shared_ptr<Registration>& listener) {
        return std::pair(listener->kind == Registration::Kind::fixed, listener->id);
    });
    return listeners;
}

std::size_t ListenerMap::count_of(const Listener& listener) const {
    return std::ranges::count(all_, &listener, [](const auto& registration) { return registration->listener.get(); });
}

Registrations ListenerMap::registrations_of(const Listener& listener) const {
    Registrations found;
    std::ranges::copy_if(all_, std::back_inserter(found), [&](const std::shared_ptr<Registration>& other) {
        return other->listener.get() == &listener;
    });
    return found;
}

}  // namespace wipecast::detail
