#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "node/core/gate.hpp"
#include "node/core/subscriber.hpp"

namespace wipecast::detail {

/// Answers whether the node is fresh, keeps the gates current, and reports when the answer changes.
class FreshnessMonitor {
public:
    FreshnessMonitor(const Session& session, Inbox& inbox, const Subscriber& subscriber, NodeEffects& out)
        : session_(&session), inbox_(&inbox), subscriber_(&subscriber), out_(&out) {}

    /// `long_ago` if we do not subscribe to the entity.
    [[nodiscard]] Instant fresh_until(std::string_view entity) const;
    /// For all that we subscribe to; `never` if that is nothing.
    [[nodiscard]] Instant all_fresh_until() const;
    /// For an entity that we subscribe to by name. It stays shut for good once we unsubscribe.
    [[nodiscard]] std::shared_ptr<const Gate> gate(std::string_view entity);

    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const { return reported_fresh_ ? look_again_at_ : never; }

private:
    [[nodiscard]] Instant own_until(std::string_view entity) const;
    void update_gates();
    void report(Instant now);
    [[nodiscard]] std::string why_unfresh(const Inbox::Entry& entry) const;

    const Session* session_;
    Inbox* inbox_;
    const Subscriber* subscriber_;
    NodeEffects* out_;
    std::map<std::string, std::shared_ptr<Gate>, std::less<>> gates_;
    bool reported_fresh_ = false;
    Instant look_again_at_ = never;
    std::string culprit_;  ///< While it stays unfresh there is no need to look at the other streams.
};

}  // namespace wipecast::detail
