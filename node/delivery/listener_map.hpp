#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "node/core/node_core.hpp"
#include "node/delivery/registration.hpp"

namespace wipecast::detail {

/// Who listens to what. It keeps the node subscribed to exactly that. Used under the NodeLock.
class ListenerMap {
public:
    /// Throws InvalidInput, and changes nothing, if the node would have too many entities.
    /// After std::bad_alloc too, nothing is registered.
    void add(const std::shared_ptr<Registration>& registration, NodeCore& core, Instant now);
    /// Makes the registration inactive. The caller holds another reference, so that no user's destructor runs under the
    /// lock. Like `take_all`, it never fails.
    void remove(Registration& registration, NodeCore& core, Instant now);
    /// Forgets everything without unsubscribing, for a node that closes.
    [[nodiscard]] Registrations take_all();

    /// Those that hear the entity, in the order of their calls.
    [[nodiscard]] Registrations listeners_of(std::string_view entity) const;
    /// A listener has one registration at most, beside one that is leaving.
    [[nodiscard]] Registrations registrations_of(const Listener& listener) const;
    [[nodiscard]] std::size_t count_of(const Listener& listener) const;
    /// Those of its registrations that were removed during a call, which may not have returned.
    [[nodiscard]] Registrations removed_of(const Listener& listener) const;

    /// Changes with each addition or removal. Any thread may read it.
    [[nodiscard]] std::uint64_t version() const { return version_.load(std::memory_order_relaxed); }

private:
    void subscribe(const std::shared_ptr<Registration>& registration, NodeCore& core, Instant now);
    void deactivate(const std::shared_ptr<Registration>& registration);

    Registrations all_;
    Registrations every_;
    std::map<std::string, Registrations, std::less<>> by_entity_;  ///< Without the built-in entities.
    std::vector<std::pair<const Listener*, std::weak_ptr<Registration>>> removed_;
    ListenerId last_id_ = 0;
    std::atomic<std::uint64_t> version_ = 0;
};

}  // namespace wipecast::detail
