#include "node/core/freshness_monitor.hpp"

#include <algorithm>

#include <wipecast/event.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

Instant FreshnessMonitor::own_until(std::string_view entity) const {
    const Inbox::Entry* entry = inbox_->find(entity);
    return entry != nullptr ? entry->second.fresh_until() : subscriber_->rest_fresh_until();
}

Instant FreshnessMonitor::fresh_until(std::string_view entity) const {
    Instant until = own_until(entity);
    for (const std::string_view shared : built_in::entities) until = std::min(until, own_until(shared));
    return until;
}

Instant FreshnessMonitor::all_fresh_until() const {
    Instant until = subscriber_->every() ? subscriber_->rest_fresh_until() : never;
    for (const auto& [entity, stream] : inbox_->streams()) until = std::min(until, stream.fresh_until());
    return until;
}

std::shared_ptr<const FreshUntil> FreshnessMonitor::share(std::string_view entity) {
    const std::shared_ptr<FreshUntil>& until = shared_.emplace(entity, std::make_shared<FreshUntil>()).first->second;
    until->set(fresh_until(entity));
    return until;
}

void FreshnessMonitor::start_over() noexcept {
    for (const auto& [entity, until] : shared_) until->set(long_ago);
    look_again_at_ = long_ago;
}

void FreshnessMonitor::advance(Instant now) {
    std::vector<std::string>& changes = inbox_->freshness_changes();
    if (changes.empty() && now < next_deadline()) return;
    update_shared();
    for (const std::string& entity : changes) look_again_at_ = std::min(look_again_at_, own_until(entity));
    changes.clear();
    out_->wake.changed = true;
    if (reported_fresh_ && now < look_again_at_) return;
    if (reported_fresh_ || !is_known_unfresh(now)) report(now);
}

bool FreshnessMonitor::is_known_unfresh(Instant now) const {
    if (subscriber_->every() && subscriber_->rest_fresh_until() <= now) return true;
    for (; !unfresh_.empty(); unfresh_.pop_back()) {
        const Inbox::Entry* entry = inbox_->find(unfresh_.back());
        if (entry != nullptr && entry->second.fresh_until() <= now) return true;
    }
    return false;
}

bool FreshnessMonitor::all_fresh(Instant now) const { return !is_known_unfresh(now) && all_fresh_until() > now; }

void FreshnessMonitor::update_shared() {
    const auto update = [&](auto until) {
        const bool subscribed = inbox_->find(until->first) != nullptr;
        until->second->set(subscribed ? fresh_until(until->first) : long_ago);
        return subscribed ? std::next(until) : shared_.erase(until);
    };
    const std::vector<std::string>& changes = inbox_->freshness_changes();
    if (std::ranges::any_of(changes, is_built_in)) {
        for (auto until = shared_.begin(); until != shared_.end();) until = update(until);
        return;
    }
    for (const std::string& entity : changes) {
        if (const auto until = shared_.find(entity); until != shared_.end()) update(until);
    }
}

void FreshnessMonitor::report(Instant now) {
    const Inbox::Entry* worst = nullptr;
    unfresh_.clear();
    for (const Inbox::Entry& entry : inbox_->streams()) {
        // A subscription whose caller is still waiting for it has promised nothing yet.
        if (reported_fresh_ && !entry.second.started && !entry.second.owed) continue;
        if (worst == nullptr || entry.second.fresh_until() < worst->second.fresh_until()) worst = &entry;
        if (entry.second.fresh_until() <= now) unfresh_.push_back(entry.first);
    }
    look_again_at_ = worst == nullptr ? long_ago : worst->second.fresh_until();
    const bool fresh = look_again_at_ > now && (reported_fresh_ || all_fresh_until() > now);
    if (reported_fresh_ == fresh) return;
    Freshness change{.fresh = fresh};
    if (!fresh) change.reason = worst == nullptr ? "it subscribes to nothing now" : why_unfresh(*worst);
    if (!fresh && worst != nullptr) {
        // A registration that did not wait for a broker which answers is no fault.
        const bool is_usual = session_->joined() && worst->second.owed && worst->second.owed->reason == late_reason;
        out_->report(is_usual ? Diagnostic::Level::info : Diagnostic::Level::warning, Code::not_fresh,
                     "not fresh: " + change.reason);
    }
    out_->freshness.push_back(std::move(change));
    reported_fresh_ = fresh;
}

std::string FreshnessMonitor::why_unfresh(const Inbox::Entry& entry) const {
    const auto& [entity, stream] = entry;
    if (stream.owed) return "a reset of " + quote(entity) + " is due: " + printable(stream.owed->reason);
    if (!stream.trouble.empty()) return "a listener of " + quote(entity) + " threw: " + printable(stream.trouble);
    if (session_->joined() && !stream.lagging_source.empty()) {
        return "it waits for the source " + quote(stream.lagging_source) + " to vouch for " + quote(entity);
    }
    if (session_->joined() && session_->durable() && stream.safe <= stream.applied &&
        stream.applied < stream.received) {
        return "it waits for the other nodes to apply an event of " + quote(entity);
    }
    if (session_->joined() && (stream.withheld || stream.applied < stream.received)) {
        return "its listeners are a lease behind on " + quote(entity);
    }
    return "its lease ran out with no word from the broker";
}

}  // namespace wipecast::detail
