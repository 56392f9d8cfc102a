#pragma once

// Promise 7, as far as it is the broker's: it remembers each durable node, gives its name to one process, and never
// says or stores that the node has done more than it has.

#include <map>

#include "broker/core/log_lookup.hpp"
#include "broker/core/run_effects.hpp"
#include "tests/simulation/stage.hpp"

namespace wipecast::sim {

/// Watches what goes into and comes out of one run of a broker.
class RegisterCheck {
public:
    RegisterCheck(Stage& stage, const BrokerSettings& settings, const RecoveredLog& log);

    void on_message(const NodeMessage& message);
    /// The broker asks its store for these.
    void on_changes(const DurableChanges& changes);
    /// The store has the first `count` of those, of which these are the latest.
    void on_stored(std::size_t count, const DurableChanges& changes);
    void on_reply(Secret node, const BrokerMessage& reply);
    void check(const Status& status) const;
    void check(const LogFindings& findings) const;

private:
    struct Sender {
        std::string name{};  ///< Empty unless it is durable.
        Time heard{};        ///< Of the last message that was answered, and so was surely taken as a sign of life.
        Time spoke{};
    };
    /// What the broker has promised a name.
    struct Promised {
        EntitySet entities{};
        PerEntity<std::size_t> from{};  ///< The index of the first event of each that its receipts must speak of.
    };
    struct Sync {
        EntitySet entities{};
        PerEntity<std::size_t> counts{};
    };

    void add_promise(const std::string& name, EntitySet entities);
    /// Throws if `name` has a holder, other than `except`, that was heard less than a lease ago.
    void check_vacant(const std::string& name, Secret except, const char* deed) const;
    void on_subscribed(const Sender& sender, const Subscribed& reply);
    void on_settled(Secret announcer, const Settled& settled) const;
    void on_synced(const Sync& sync, const Synced& synced) const;
    /// Throws unless the node has applied the event, or `named` says that it is absent.
    void check_named(const std::string& name, EntityId entity, std::size_t index, bool named) const;

    Stage* stage_;
    Duration lease_;
    std::size_t limit_;
    std::map<Secret, Sender> senders_;
    std::map<std::string, Secret> holders_;
    std::map<std::string, Promised> promised_;
    std::map<std::pair<Secret, std::uint64_t>, Sync> syncs_;
    std::map<std::pair<Secret, std::uint64_t>, std::string> forgets_;
    std::map<std::string, std::size_t> forgotten_in_;   ///< Counts of `changes_`.
    std::map<std::string, Position> gone_from_;         ///< Forgotten, and not back since.
    std::map<std::string, EntitySet> stored_entities_;  ///< Whether or not the store has gone back in time since.
    std::size_t changes_ = 0;
    std::size_t stored_ = 0;
};

}  // namespace wipecast::sim
