#include "node/core/events_channel.hpp"

#include <cassert>

#include <wipecast/text.hpp>

namespace wipecast::detail {

void EventsChannel::add(std::string topic) {
    out_->topics.push_back({.topic = std::move(topic), .subscribe = true});
    ++topics_;
    must_probe_ = true;
}

void EventsChannel::remove(std::string topic) {
    assert(topics_ > 0);
    --topics_;
    out_->topics.push_back({.topic = std::move(topic), .subscribe = false});
}

void EventsChannel::on_session() {
    end_probe();
    redial_due_ = probe_due_ = never;
}

void EventsChannel::end_probe() {
    if (!probe_.empty()) out_->topics.push_back({.topic = std::exchange(probe_, {}), .subscribe = false});
}

void EventsChannel::begin_probe(Instant now) {
    const Welcome& welcome = session_->welcome();
    end_probe();
    probe_ = topic::of_probe(node_id_, ++last_probe_);
    out_->topics.push_back({.topic = probe_, .subscribe = true});
    if (probe_due_ != never) return;
    probe_due_ = now + std::min<Duration>(welcome.ack_timeout, Duration(welcome.lease) / 6);
    heard_during_probe_ = false;
}

void EventsChannel::on_broadcast(Instant now) {
    if (redial_due_ != never) redial_due_ = now + session_->welcome().lease;
    last_heard_ = now;
    heard_during_probe_ = true;
    if (!session_->hears_events()) session_->set_unheard({}, now);
    if (std::exchange(silence_reported_, false)) {
        out_->report(Diagnostic::Level::info, Code::none,
                     "hearing the broker's events at " + printable(address()) + " again");
    }
}

// An echo names no run, so it may be another broker's, and does not show for long that the channel is alive.
void EventsChannel::on_echo(std::string_view frame, Instant now) {
    if (probe_.empty() || frame != probe_) return;
    last_heard_ = now;
    end_probe();
    probe_due_ = never;
}

void EventsChannel::on_retransmission(Instant now) {
    if (probe_.empty() && now >= last_heard_ + session_->welcome().ack_timeout) must_probe_ = true;
}

void EventsChannel::advance(Instant now) {
    const bool silent = now >= redial_due_;
    if (silent && !std::exchange(silence_reported_, true)) {
        out_->report(
            Diagnostic::Level::warning, Code::events_unheard,
            "cannot hear the broker's events at " + printable(address()) +
                ", so they come over the control connection; open that port, or give the broker --advertise-events");
    }
    if (silent || (now >= probe_due_ && !heard_during_probe_)) session_->set_unheard(address(), now);
    if (silent || (redial_due_ == never && topics_ > 0)) {
        out_->dial_events = true;
        redial_due_ = now + session_->welcome().lease;
        must_probe_ = must_probe_ || !silent;
    }
    if (std::exchange(must_probe_, false) && session_->hears_events()) begin_probe(now);
    if (now >= probe_due_) {
        end_probe();
        probe_due_ = never;
    }
}

}  // namespace wipecast::detail
