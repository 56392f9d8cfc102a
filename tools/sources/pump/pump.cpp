#include "tools/sources/pump/pump.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <utility>

namespace wipecast::sources {
namespace {

constexpr std::chrono::milliseconds pump_wait_slice{100};
constexpr std::chrono::seconds wait_for_audience{1};
constexpr std::chrono::seconds slow_acceptance{1};
constexpr std::chrono::seconds last_wait_for_acceptance{1};
/// Enough to keep the broker busy, and little enough that a watermark does not queue for long.
constexpr std::size_t most_unanswered_bytes = std::size_t{4} << 20;
/// About what we and the node keep for an event, beside its text.
constexpr std::size_t bytes_per_event = 200;

Options pump_options(Options options, bool keeps_unsent, const DiagnosticHandler& report) {
    options.when_full = WhenFull::wait;
    // The node's outbox must hold all that is unanswered, or `announce` would wait where no signal reaches it.
    options.outbox_bytes = std::size_t{64} << 20;
    options.drain_timeout = {};
    options.on_diagnostic = [keeps_unsent, report](const Diagnostic& diagnostic) {
        if (keeps_unsent && (diagnostic.code == Code::refused || diagnostic.code == Code::closed)) return;
        if (diagnostic.level != Diagnostic::Level::info) report(diagnostic);
    };
    return options;
}

}  // namespace

Pump::Pump(PumpSettings settings, const Options& options, const detail::Latch& interrupted, DiagnosticHandler report)
    : settings_(std::move(settings)),
      broker_(options.broker),
      interrupted_(interrupted),
      report_(std::move(report)),
      node_(pump_options(options, settings_.keeps_unsent, report_)) {
    if (!settings_.source.empty()) source_.emplace(node_, settings_.source);
}

Ticket Pump::announce(std::string_view entity, Action action, std::string_view key) {
    return track(node_.announce(entity, action, key), entity, key.size());
}

Ticket Pump::announce_reset(std::string_view entity) { return track(node_.announce_reset(entity), entity, 0); }

Ticket Pump::track(Ticket ticket, std::string_view entity, std::size_t key_bytes) {
    unanswered_.push_back({ticket, bytes_per_event + entity.size() + key_bytes, std::string(entity)});
    unanswered_bytes_ += unanswered_.back().bytes;
    return ticket;
}

bool Pump::await_room(const Meanwhile& meanwhile) {
    return unanswered_bytes_ <= most_unanswered_bytes || await_at_most(most_unanswered_bytes / 2, meanwhile);
}

bool Pump::await_all(const Meanwhile& meanwhile) { return await_at_most(0, meanwhile); }

bool Pump::await_at_most(std::size_t bytes, const Meanwhile& meanwhile) {
    for (forget_answered(); unanswered_bytes_ > bytes; forget_answered()) {
        // A copy, since `meanwhile` may call us and so forget the event.
        const Ticket oldest = unanswered_.front().ticket;
        if (await_answer(oldest, meanwhile).state == Receipt::State::queued) return false;
    }
    return true;
}

void Pump::forget_answered() {
    for (; !unanswered_.empty(); unanswered_.pop_front()) {
        const Unanswered& oldest = unanswered_.front();
        const Receipt receipt = oldest.ticket.receipt();
        if (receipt.state == Receipt::State::queued) return;
        if (receipt.accepted()) audience_.note(oldest.entity, oldest.ticket);
        unanswered_bytes_ -= oldest.bytes;
    }
}

Receipt Pump::await_answer(const Ticket& ticket, const Meanwhile& meanwhile) {
    const auto start = Clock::now();
    while (true) {
        const bool may_wait = Clock::now() < exit_by_;
        Receipt receipt = may_wait ? ticket.wait_accepted(pump_wait_slice) : ticket.receipt();
        if (receipt.state != Receipt::State::queued) {
            broker_trouble_.clear("the broker answers again");
            return receipt;
        }
        if (!may_wait) return receipt;
        if (is_interrupted()) {
            exit_by_ = std::min(exit_by_, Clock::now() + last_wait_for_acceptance);
        } else if (Clock::now() - start >= slow_acceptance) {
            const std::string cause =
                receipt.reason.empty() ? "the broker at " + broker_ + " has yet to accept them" : receipt.reason;
            broker_trouble_.raise(receipt.code == Code::none ? Code::timed_out : receipt.code, cause,
                                  "events wait in " + settings_.waits_in + ": " + cause);
            if (meanwhile) meanwhile();
        }
    }
}

void Pump::wait_until(Clock::time_point end, int descriptor) const {
    sleep_until(end, descriptor, source_ ? source_->descriptor() : -1);
}

void Pump::pause_until(Clock::time_point end) const { sleep_until(end, -1, -1); }

void Pump::sleep_until(Clock::time_point end, int first_descriptor, int second_descriptor) const {
    const auto now = Clock::now();
    if (end <= now) return;
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(std::min<Clock::duration>(end - now, std::chrono::hours(1)));
    std::array<pollfd, 3> inputs{{{.fd = interrupted_.descriptor(), .events = POLLIN, .revents = 0},
                                  {.fd = first_descriptor, .events = POLLIN, .revents = 0},
                                  {.fd = second_descriptor, .events = POLLIN, .revents = 0}}};
    poll(inputs.data(), inputs.size(), static_cast<int>(left.count()));
}

void Pump::check_audience() {
    forget_answered();
    audience_.warn_of_unheard(node_, wait_for_audience);
}

void Pump::check_broker() {
    if (node_.wait_fresh({})) {
        broker_trouble_.clear("the broker answers again");
    } else {
        broker_trouble_.raise(Code::no_answer, "absent", "waiting for a broker at " + broker_);
    }
}

void Pump::database_failed(Code code, const std::string& message) {
    database_trouble_.raise(code, message, message + (is_interrupted() ? "" : "; trying again"));
}

}  // namespace wipecast::sources
