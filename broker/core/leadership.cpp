#include "broker/core/leadership.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace wipecast::detail {

Leadership::Request Leadership::request(Instant now) {
    assert(next_request_at_ != never && now >= asked_at_);
    asked_at_ = now;
    next_request_at_ = never;
    if (held_lease(now) != 0) return asked_ = Request::renew;
    if (!std::exchange(may_take_, false)) return asked_ = Request::look;
    ++takes_;
    return asked_ = Request::take;
}

std::optional<Leadership::Request> Leadership::resign(Instant now) {
    // After a lapse the lease could show our name only because the database has forgotten a successor.
    const bool led = held_lease(now) != 0;
    leads_until_ = long_ago;
    next_request_at_ = never;
    may_take_ = false;
    return led ? std::optional(asked_ = Request::release) : std::nullopt;
}

void Leadership::on_lease(LeaderLease lease, Instant now) {
    assert(next_request_at_ == never && asked_ == Request::look && leads_until_ == long_ago);
    if (unchanged_since_ == never || lease.stamp != lease_.stamp) unchanged_since_ = now;
    lease_ = std::move(lease);
    // A database that went back in time may have forgotten the latest length.
    const Instant expiry = unchanged_since_ + std::max(lease_.term_length, term_length_);
    may_take_ = lease_.vacant || now >= expiry;
    next_request_at_ = may_take_ ? now : std::min(now + look_interval(), expiry);
}

void Leadership::on_answer(bool done, Instant now) {
    assert(next_request_at_ == never && asked_ != Request::look && now >= asked_at_);
    if (asked_ == Request::release) return;
    const bool holds = done && (asked_ == Request::take || held_lease(now) != 0);
    if (holds && asked_ == Request::take) ++lease_.term;
    // Our term ends 2% early, in case our clock is slow and a rival's fast.
    leads_until_ = holds ? asked_at_ + (Duration(term_length_) / 50 * 49) : long_ago;
    next_request_at_ = holds ? asked_at_ + (Duration(term_length_) / 8) : now;
}

void Leadership::on_failure(Instant now) {
    assert(next_request_at_ == never);
    if (asked_ == Request::release) return;
    // A standby is in no hurry, and need not fill the log of a database that turns it away.
    next_request_at_ = now + (look_interval() * (held_lease(now) != 0 ? 1 : 4));
}

std::uint64_t Leadership::held_lease(Instant now) {
    if (now >= leads_until_) leads_until_ = long_ago;
    assert(leads_until_ == long_ago || takes_ > 0);
    return leads_until_ == long_ago ? 0 : takes_;
}

std::optional<BrokerMessage> answer_as_standby(const NodeMessage& message, const BrokerStatus& broker) {
    if (const auto* hello = std::get_if<Hello>(&message.body)) return {{.body = Standby{hello->attempt, broker}}};
    if (std::holds_alternative<Goodbye>(message.body)) return std::nullopt;
    return {{.body = Rejoin{message.run, message.session}}};
}

}  // namespace wipecast::detail
