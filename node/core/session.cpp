#include "node/core/session.hpp"

#include <algorithm>

#include <wipecast/text.hpp>

#include "lib/containers/quick_hash.hpp"

namespace wipecast::detail {
namespace {

constexpr Duration hello_interval = Millis(250);
/// ZeroMQ reconnects by itself to the same address. This gives it a try before we move to another.
constexpr Duration wait_after_disconnect = Millis(150);
constexpr Duration wait_for_welcome = Millis(1500);
constexpr Duration standby_pause_step = Millis(50);
constexpr Duration longest_standby_pause = Millis(400);

}  // namespace

Session::Session(Hello identity, Secret secret, NodeEffects& out, Instant now)
    : hello_(std::move(identity)), secret_(secret), out_(&out) {
    dial(now);
}

Duration Session::spread(Duration wait) {
    constexpr std::int64_t steps = 1024;
    ++draws_;
    const auto step = static_cast<std::int64_t>(XXH3_64bits_withSeed(&draws_, sizeof draws_, hello_.id) % steps);
    return (wait / 2) + (wait / steps * step);
}

void Session::dial(Instant now) {
    out_->dial = true;
    out_->dial_events = false;
    link_up_ = false;
    rejoin(now);
    // Dial often at first, since announcements wait meanwhile; then rarely enough for a slow handshake to finish.
    redial_due_ = now + spread(backoff(hello_interval, std::min<std::uint64_t>(failed_dials_++ / 8, 3)));
}

void Session::rejoin(Instant now) {
    ++hello_.attempt;
    joined_ = false;
    beats_ = {};
    send_due_ = link_up_ ? now : never;
    redial_due_ = now + wait_for_welcome;
    out_->wake.changed = true;
}

void Session::start_over() noexcept {
    ++hello_.attempt;
    joined_ = false;
    send_due_ = never;
    redial_due_ = long_ago;
}

void Session::on_link(bool up, Instant now) {
    link_up_ = up;
    if (!up) {
        redial_due_ = std::min(redial_due_, now + spread(wait_after_disconnect));
        return;
    }
    send_due_ = now;
    if (!joined_) redial_due_ = now + wait_for_welcome;
}

bool Session::on_welcome(const BrokerMessage& message, const Welcome& welcome, Instant now) {
    if (joined_ || welcome.attempt != hello_.attempt) return false;
    if (welcome.version != protocol_version) {
        on_rejected("the broker speaks protocol version " + std::to_string(welcome.version) +
                    " and the node speaks version " + std::to_string(protocol_version) + "; upgrade the older one");
        return false;
    }
    if (welcome.lease <= Millis::zero() || welcome.ack_timeout <= Millis::zero() || welcome.history == 0 ||
        std::max(welcome.lease, welcome.ack_timeout) > std::chrono::hours(24)) {
        on_rejected("its welcome has no usable lease, ack timeout or history");
        return false;
    }
    if (hello_.durable && welcome.revision < 2) {
        on_rejected("it is too old to keep durable nodes; upgrade it", Code::unsupported);
        return false;
    }
    // A grant of the last session may outlast one of this.
    const Millis outlasts = welcome_.history == 0 ? Millis() : std::max(welcome_.lease - welcome.lease, Millis());
    grace_from_ = std::max(grace_from_, now + outlasts);
    welcome_ = welcome;
    number_ = message.session;
    hello_.position = message.run == hello_.run ? std::max(hello_.position, message.position) : message.position;
    hello_.history = welcome.history;
    hello_.run = message.run;
    joined_ = true;
    failed_dials_ = standbys_ = 0;
    rejection_ = {};
    // Each node sends its first heartbeat early by a different time, or those that joined together would beat together.
    send_due_ = hears_events() ? now + spread(Duration(welcome_.lease) * 2 / 9) : now;
    redial_due_ = now + longest_silence();
    out_->wake.changed = true;
    return true;
}

void Session::on_rejected(const std::string& reason, Code code) {
    std::string rejection = printable(reason);
    if (joined_ || rejection == rejection_.text) return;
    rejection_ = {code, std::move(rejection)};
    out_->report(Diagnostic::Level::error, code, "refused by the broker: " + rejection_.text);
    out_->wake.changed = true;
}

void Session::on_standby(const Standby& standby, Instant now) {
    if (joined_ || standby.attempt != hello_.attempt) return;
    standby_ = standby.broker;
    rejection_ = {};
    // This broker answered, so its dial does not count towards the back-off for silent ones.
    if (failed_dials_ > 0) --failed_dials_;
    // After the first few standbys we dial again at once, since one of the other brokers usually leads.
    const Duration pause = std::min<Duration>(standby_pause_step * (standbys_++ / 3), longest_standby_pause);
    redial_due_ = std::min(redial_due_, now + spread(pause));
    send_due_ = never;
    out_->wake.changed = true;
}

void Session::on_rejoin(const Rejoin& order, Instant now) {
    if (joined_ && order.run == hello_.run && order.session == number_) rejoin(now);
}

bool Session::hears(const BrokerMessage& message, Instant now) {
    if (!joined_ || message.run != hello_.run || message.session != number_) return false;
    hello_.position = std::max(hello_.position, message.position);
    redial_due_ = now + longest_silence();
    if (const auto* grant = std::get_if<Grant>(&message.body)) cache_reports_.on_answered(grant->beat);
    return true;
}

bool Session::hears_broadcast(const BrokerMessage& message, Instant now) {
    if (number_ != 0 && message.run == hello_.run) {
        hello_.position = std::max(hello_.position, message.position);
        return true;
    }
    // The message may be a late one from an old run, so ask: a new broker answers a heartbeat by telling us to rejoin.
    if (joined_) send_due_ = std::min(send_due_, beats_.empty() ? now : beats_.back().sent + hello_interval);
    return false;
}

void Session::set_unheard(std::string address, Instant now) {
    if (address == unheard_) return;
    unheard_ = std::move(address);
    if (joined_) beat(now);
}

Grace Session::grace(Millis max_lag) const {
    // One lease is for a writer to have its event accepted, and the rest is what the broker promises from then on.
    const Duration length = (2 * welcome_.lease) + max_lag;
    return {.from = joined_ ? grace_from_ : never, .length = length + (length / 50)};
}

void Session::say_goodbye() {
    if (number_ != 0) send(Goodbye{});
    joined_ = false;
    send_due_ = redial_due_ = never;
}

void Session::advance(Instant now) {
    if (now >= redial_due_) {
        if (joined_)
            out_->report(Diagnostic::Level::warning, Code::no_answer, "lost touch with the broker; dialling again");
        dial(now);
    }
    if (now < send_due_) return;
    if (joined_) {
        beat(now);
    } else {
        send(hello_);
        send_due_ = now + hello_interval;
    }
}

void Session::beat(Instant now) {
    while (!beats_.empty() && grant_until(beats_.front().sent) <= now) beats_.pop_front();
    beats_.push_back({.number = ++last_beat_, .sent = now});
    Heartbeat heartbeat{last_beat_, unheard_};
    cache_reports_.fill(heartbeat);
    send(std::move(heartbeat));
    send_due_ = now + (Duration(welcome_.lease) / 3);
}

std::optional<Instant> Session::sent_at(std::uint64_t beat) const {
    const auto found =
        std::find_if(beats_.begin(), beats_.end(), [&](const Beat& sent) { return sent.number == beat; });
    return found == beats_.end() ? std::nullopt : std::optional(found->sent);
}

}  // namespace wipecast::detail
