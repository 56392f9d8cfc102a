#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "node/core/fresh_until.hpp"
#include "node/core/subscriber.hpp"

namespace wipecast::detail {

/// Answers whether the node is fresh, keeps each FreshUntil current, and reports when the answer changes.
class FreshnessMonitor {
public:
    FreshnessMonitor(const Session& session, Inbox& inbox, const Subscriber& subscriber, NodeEffects& out)
        : session_(&session), inbox_(&inbox), subscriber_(&subscriber), out_(&out) {}

    /// Until when we are fresh for the entity; `long_ago` if we do not subscribe to the entity.
    [[nodiscard]] Instant fresh_until(std::string_view entity) const;
    /// The same for all that we subscribe to; `never` if that is nothing.
    [[nodiscard]] Instant all_fresh_until() const;
    /// The same question for one time. While the node catches up it answers without a look at every entity.
    [[nodiscard]] bool all_fresh(Instant now) const;
    /// Lets other threads follow an entity that we subscribe to by name. Once we unsubscribe it stays `long_ago`.
    [[nodiscard]] std::shared_ptr<const FreshUntil> share(std::string_view entity);

    /// The inbox has forgotten its grants, without a list of changes.
    void start_over() noexcept;
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const { return reported_fresh_ ? look_again_at_ : never; }

private:
    [[nodiscard]] Instant own_until(std::string_view entity) const;
    [[nodiscard]] bool is_known_unfresh(Instant now) const;
    void update_shared();
    void report(Instant now);
    [[nodiscard]] std::string why_unfresh(const Inbox::Entry& entry) const;

    const Session* session_;
    Inbox* inbox_;
    const Subscriber* subscriber_;
    NodeEffects* out_;
    std::map<std::string, std::shared_ptr<FreshUntil>, std::less<>> shared_;
    bool reported_fresh_ = false;
    Instant look_again_at_ = never;
    /// The entities that were unfresh at the last look. While any of them still is, there is no need for another.
    mutable std::vector<std::string> unfresh_;
};

}  // namespace wipecast::detail
