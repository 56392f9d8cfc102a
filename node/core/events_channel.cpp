#include "node/core/events_channel.hpp"

namespace wipecast::detail {

void EventsChannel::add(std::string topic) {
    ++topics_;
    out_->topics.push_back({.topic = std::move(topic), .subscribe = true});
    must_probe_ = true;
}

void EventsChannel::remove(std::string topic) {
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

void EventsChannel::on_frame(std::string_view frame, Instant now) {
    if (redial_due_ != never) redial_due_ = now + session_->terms().lease;
    silence_reported_ = false;
    if (probe_.empty() || frame != probe_) return;
    end_probe();
    probe_due_ = never;
}

void EventsChannel::advance(Instant now) {
    const Welcome& terms = session_->terms();
    const bool silent = now >= redial_due_;
    if (silent && !std::exchange(silence_reported_, true)) {
        out_->report(
            Diagnostic::Level::warning,
            "the broker's events endpoint is silent; dialling it again, and relying on retransmission meanwhile");
    }
    if (silent || (redial_due_ == never && topics_ > 0)) {
        out_->dial_events = true;
        redial_due_ = now + terms.lease;
        must_probe_ = must_probe_ || !silent;
    }
    if (std::exchange(must_probe_, false)) {
        end_probe();
        probe_ = topic::of_probe(node_id_, ++last_probe_);
        out_->topics.push_back({.topic = probe_, .subscribe = true});
        probe_due_ = std::min(probe_due_, now + std::min<Duration>(terms.ack_timeout, Duration(terms.lease) / 6));
    }
    if (now >= probe_due_) {
        end_probe();
        probe_due_ = never;
    }
}

}  // namespace wipecast::detail
