#pragma once

#include <string_view>

#include <wipecast/event.hpp>

namespace wipecast {

class Broadcaster;

/// Hears events, in the manner of Apache Kylin's `Broadcaster.Listener`.
/// Threads: a node calls its listeners one at a time on its dispatch thread, with no library lock held.
/// Errors: a method that throws is called again for the same event; at the retry limit the entity is reset.
class Listener {
public:
    Listener() = default;
    virtual ~Listener() = default;
    Listener(const Listener&) = default;
    Listener& operator=(const Listener&) = default;
    Listener(Listener&&) = default;
    Listener& operator=(Listener&&) = default;

    /// An event of any entity that is not built in.
    virtual void on_entity_change(Broadcaster& /*node*/, const Event& /*event*/) {}

    /// An event of entity `all`. A normal listener has just been unregistered, and may register again here without
    /// missing an event. By default it calls `on_reset`.
    virtual void on_clear_all(Broadcaster& node) { on_reset(node, {std::string(built_in::all), "clear all"}); }

    virtual void on_project_schema_change(Broadcaster& /*node*/, std::string_view /*project*/) {}
    virtual void on_project_data_change(Broadcaster& /*node*/, std::string_view /*project*/) {}
    virtual void on_project_acl_change(Broadcaster& /*node*/, std::string_view /*project*/) {}

    /// Events were missed: drop everything of `reset.entity`, or of every entity if that is `all`.
    /// Until it returns without throwing, the entity is not fresh. It unregisters nobody.
    virtual void on_reset(Broadcaster& node, const Reset& reset) = 0;
};

}  // namespace wipecast
