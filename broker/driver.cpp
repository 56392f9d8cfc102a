#include "broker/driver.hpp"

#include <wipecast/text.hpp>

#include "lib/src/random.hpp"
#include "lib/src/thread.hpp"
#include "lib/src/utf8.hpp"

namespace wipecast {

using detail::BootClock;

namespace {

BrokerOptions checked(BrokerOptions options) {
    using namespace std::chrono_literals;
    if (options.store != "memory") throw InvalidInput("unknown store " + detail::quote(options.store) + "; use memory");
    if (options.retry_limit < 1 || options.retry_limit > 100) {
        throw InvalidInput("the retry limit counts attempts in all, and must be from 1 to 100");
    }
    if (options.ack_timeout < 1ms || options.ack_timeout > 1h)
        throw InvalidInput("the ack timeout must be from 1ms to 1h");
    if (options.lease < 30ms || options.lease > 24h) throw InvalidInput("the lease must be from 30ms to 24h");
    return options;
}

}  // namespace

Broker::Driver::Driver(BrokerOptions options)
    : options_(checked(std::move(options))),
      channels_(std::in_place, options_),
      endpoint_(channels_->control_endpoint().text()),
      events_endpoint_(channels_->events_endpoint().text()) {
    start_run();
    thread_ = detail::start_thread("wipecast-broker", [this] { run(); });
}

void Broker::Driver::start_run() {
    // A node that dialled a name, or came through a forwarded port, must look for events on that same host.
    detail::Endpoint events = channels_->events_endpoint();
    if (events.is_tcp() && events.place == channels_->control_endpoint().place) events.place = "*";
    core_.emplace(detail::BrokerSettings{.run = detail::random_id(),
                                         .events_endpoint = events.text(),
                                         .retry_limit = options_.retry_limit,
                                         .ack_timeout = options_.ack_timeout,
                                         .lease = options_.lease,
                                         .retain = options_.retain},
                  detail::RecoveredLog{.history = detail::random_id()}, BootClock::now());
}

Status Broker::Driver::status() {
    const std::lock_guard lock(core_mutex_);
    return core_->status(BootClock::now());
}

std::vector<Failure> Broker::Driver::failures() {
    const std::lock_guard lock(core_mutex_);
    return core_->failures();
}

void Broker::Driver::stop() {
    std::call_once(stopped_, [this] {
        stopping_ = true;
        waker_.wake();
        thread_.join();
        channels_.reset();
    });
}

void Broker::Driver::run() {
    while (!stopping_) {
        channels_->await_input(waker_, turn());
    }
}

detail::Instant Broker::Driver::turn() {
    constexpr int most_at_once = 1024;
    const std::lock_guard lock(core_mutex_);
    core_->set_wall_time(std::chrono::floor<detail::Millis>(std::chrono::system_clock::now()));
    for (int read = 0; read < most_at_once; ++read) {
        std::optional<detail::Channels::Incoming> incoming = channels_->receive();
        if (!incoming) break;
        if (incoming->message) {
            core_->on_message(incoming->peer, std::move(*incoming->message), BootClock::now());
        } else {
            core_->on_malformed();
        }
        carry_out_effects();
    }
    channels_->serve_subscribers();
    if (const detail::Instant now = BootClock::now(); now >= core_->next_deadline()) core_->on_deadline(now);
    carry_out_effects();
    return core_->next_deadline();
}

void Broker::Driver::carry_out_effects() {
    detail::BrokerEffects& effects = core_->effects();
    if (!effects.appends.empty()) core_->on_committed(effects.appends.back().position, BootClock::now());
    effects.appends.clear();
    effects.failures.clear();
    for (const detail::BrokerMessage& message : effects.broadcasts) channels_->publish(message);
    effects.broadcasts.clear();
    for (const detail::Addressed& reply : effects.replies) channels_->reply(reply);
    effects.replies.clear();
    for (const Diagnostic& diagnostic : effects.diagnostics) detail::call_quietly(options_.on_diagnostic, diagnostic);
    effects.diagnostics.clear();
    if (effects.past_lost) start_run();
}

}  // namespace wipecast
