#include "tools/cli/announce/sender.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include <wipecast/text.hpp>

#include "lib/os/descriptor.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

constexpr std::chrono::milliseconds wait_slice{100};
constexpr std::chrono::milliseconds noticeable_wait{250};
/// The longest wait for the hint about unheard entities, and for the outbox to drain after an interruption.
constexpr std::chrono::milliseconds optional_wait{2000};
constexpr std::size_t tickets_per_release = 4096;

bool is_rejection(Code code) { return code == Code::rejected || code == Code::key_required; }

Options sending_options(Options options, const SendSettings& settings) {
    options.when_full = WhenFull::wait;
    options.full_timeout = settings.timeout;
    return options;
}

Code code_of(const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    return ours == nullptr ? Code::internal : ours->code();
}

/// Gives `reader` the end of the file, even if it is blocked in a read of stdin.
void end_stdin_for(std::thread& reader) {
    const detail::Descriptor empty(open("/dev/null", O_RDONLY | O_CLOEXEC));
    dup2(empty.number(), STDIN_FILENO);
    struct sigaction restart{};
    restart.sa_handler = [](int) {};
    restart.sa_flags = SA_RESTART;
    sigaction(SIGURG, &restart, nullptr);
    pthread_kill(reader.native_handle(), SIGURG);
}

}  // namespace

Sender::Sender(const Options& options, const SendSettings& settings)
    : settings_(settings), broker_(options.broker), node_(sending_options(options, settings)) {}

void Sender::announce(std::string_view entity, Action action, std::string_view key) {
    if (!source_wanted_) throw Unwanted();
    track(entity, node_.announce(entity, action, key), entity.size() + key.size());
}

void Sender::announce_reset(std::string_view entity) { track(entity, node_.announce_reset(entity), entity.size()); }

void Sender::track(std::string_view entity, Ticket ticket, std::size_t bytes) {
    audience_.note(entity, ticket);
    if (!window_.add({std::move(ticket), bytes})) throw Unwanted();
}

void Sender::run_source(const std::function<void()>& source) {
    try {
        source();
    } catch (...) {
        // Input that we cut off ourselves may end in half a line.
        if (source_wanted_) source_error_ = std::current_exception();
    }
    window_.finish();
}

void Sender::stop_source(std::thread& thread) {
    source_wanted_ = false;
    window_.shut();
    end_stdin_for(thread);
}

Tally Sender::send(const std::function<void()>& source, std::uint64_t expected) {
    const auto start = Clock::now();
    expected_ = expected;
    next_progress_ = start + noticeable_wait;

    std::thread thread([&] { run_source(source); });
    std::optional<Error> trouble;
    try {
        follow_tickets();
    } catch (const std::exception& error) {
        trouble = Error(error.what(), code_of(error));
        stop_source(thread);
    }
    thread.join();
    const auto elapsed = Clock::now() - start;

    if (!trouble) audience_.warn_of_unheard(node_, std::min(settings_.timeout, optional_wait));
    node_.close(interrupted_.raised() ? optional_wait : std::chrono::milliseconds(0));
    tally_the_rest();
    conclude(std::move(trouble), elapsed);
    return tally_;
}

void Sender::follow_tickets() {
    while (window_.take(taken_, wait_slice)) {
        tallied_ = 0;
        if (taken_.empty()) audience_.warn_of_unheard(node_, std::min(settings_.timeout, optional_wait));
        follow_taken();
        tick();
    }
}

void Sender::follow_taken() {
    std::size_t events = 0;
    std::size_t bytes = 0;
    const auto release = [&] { window_.release(std::exchange(events, 0), std::exchange(bytes, 0)); };
    for (TicketWindow::Entry& entry : taken_) {
        Receipt receipt = entry.ticket.receipt();
        if (!is_done(receipt)) {
            release();
            receipt = await(entry.ticket);
        }
        tally_.add(receipt);
        ++tallied_;
        entry.ticket = {};
        bytes += entry.bytes;
        if (++events == tickets_per_release) release();
    }
    release();
}

bool Sender::is_done(const Receipt& receipt) const {
    if (receipt.state == Receipt::State::accepted) return !settings_.until_settled;
    return receipt.state != Receipt::State::queued;
}

Receipt Sender::await(const Ticket& ticket) {
    Receipt receipt = ticket.receipt();
    auto since = Clock::now();
    bool explained = false;
    while (!is_done(receipt)) {
        tick();
        const auto waited = std::chrono::floor<std::chrono::milliseconds>(Clock::now() - since);
        // Of several brokers, another may yet take this node.
        if (is_rejection(receipt.code) && broker_.find(',') == std::string::npos) {
            throw Unavailable(receipt.reason, receipt.code);
        }
        if (waited >= settings_.timeout) {
            throw Unavailable((receipt.accepted() ? "not settled within " : "not accepted within ") +
                                  format_duration(settings_.timeout) + ": " + why_waiting(receipt),
                              receipt.code == Code::none ? Code::timed_out : receipt.code);
        }
        if (waited >= noticeable_wait && !std::exchange(explained, true) && why_waiting(receipt) != explained_) {
            explained_ = why_waiting(receipt);
            report_note("waiting: " + explained_);
        }
        const bool was_accepted = receipt.accepted();
        const auto slice = std::min(wait_slice, settings_.timeout - waited);
        receipt = was_accepted ? ticket.wait(slice) : ticket.wait_accepted(slice);
        if (receipt.accepted() != was_accepted) {
            since = Clock::now();
            explained = false;
        }
    }
    return receipt;
}

std::string Sender::why_waiting(const Receipt& receipt) const {
    if (!receipt.reason.empty()) return receipt.reason;
    return receipt.accepted() ? "a node has yet to apply the event or lose its lease"
                              : "the broker at " + broker_ + " has yet to accept it";
}

void Sender::tick() {
    if (interrupted_.raised()) throw Unavailable("interrupted", Code::closed);
    const auto now = Clock::now();
    if (now < next_progress_ || expected_ == 1) return;
    next_progress_ = now + wait_slice;
    const std::string state = settings_.until_settled ? " settled" : " accepted";
    if (expected_ != 0) {
        show_progress(grouped(tally_.events) + " of " + counted(expected_, "event") + state + " (" +
                      std::to_string(tally_.events * 100 / expected_) + "%)");
    } else if (isatty(STDIN_FILENO) == 0) {  // A progress line would wipe what the user is typing.
        show_progress(counted(tally_.events, "event") + state);
    }
}

void Sender::tally_the_rest() {
    for (std::size_t i = tallied_; i < taken_.size(); ++i) tally_.add(taken_[i].ticket.receipt());
    while (window_.take(taken_, {})) {
        for (const TicketWindow::Entry& entry : taken_) tally_.add(entry.ticket.receipt());
    }
}

void Sender::conclude(std::optional<Error> trouble, Clock::duration elapsed) {
    show_progress("");
    if (trouble) tally_.code = trouble->code();
    tally_.events = std::max(tally_.events, expected_);
    if (!trouble && tally_.refused != 0) trouble = Error("refused: " + tally_.refusal, Code::refused);
    const bool complete = !trouble && !source_error_;
    if (settings_.json) {
        print(format_tally_as_json(tally_, elapsed));
    } else if (complete) {
        print(format_tally(tally_, elapsed));
    }
    if (complete) return;

    std::string extent = "; the broker accepted " + grouped(tally_.accepted) + " of " + counted(tally_.events, "event");
    if (tally_.events == 1) extent = tally_.accepted == 1 ? "; the broker accepted it and goes on delivering" : "";
    if (!source_error_) throw Unavailable(trouble->what() + extent, trouble->code());

    if (trouble) report_error(trouble->what() + extent);
    try {
        std::rethrow_exception(source_error_);
    } catch (const InvalidInput& error) {
        throw InvalidInput(error.what() + ("; " + counted(tally_.accepted, "event") + " sent before it"), error.code());
    } catch (const std::exception& error) {
        throw Unavailable(error.what() + extent, code_of(error));
    }
}

}  // namespace wipecast::cli
