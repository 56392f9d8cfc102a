#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <wipecast/broadcaster.hpp>
#include <wipecast/error.hpp>

#include "tools/cli/announce/tally.hpp"
#include "tools/cli/announce/ticket_window.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/interruptions.hpp"
#include "tools/sources/pump/audience.hpp"

namespace wipecast::cli {

struct SendSettings {
    bool until_settled = true;  ///< If false, an event is done once it is accepted.
    std::chrono::milliseconds timeout{};
    bool json = false;
};

/// Announces what a source gives it, follows every ticket, and prints the outcome.
/// The source runs on a thread of its own, so that a quiet stream does not hide a broker that has gone.
class Sender {
public:
    Sender(const Options& options, const SendSettings& settings);

    /// Returns when every event has got as far as the settings ask. `expected` is their number, if known. Call it once.
    /// Errors: what the source threw, or Unavailable; either says how many were accepted.
    Tally send(const std::function<void()>& source, std::uint64_t expected = 0);

    // The source calls these. Each waits while too much is outstanding, and throws to end a source that is unwanted.
    void announce(std::string_view entity, Action action, std::string_view key);
    void announce_reset(std::string_view entity);

private:
    using Clock = std::chrono::steady_clock;
    struct Unwanted : std::exception {};

    void run_source(const std::function<void()>& source);
    void track(std::string_view entity, Ticket ticket, std::size_t bytes);
    void stop_source(std::thread& thread);

    void follow_tickets();
    void follow_taken();
    [[nodiscard]] bool is_done(const Receipt& receipt) const;
    [[nodiscard]] Receipt await(const Ticket& ticket);
    [[nodiscard]] std::string why_waiting(const Receipt& receipt) const;
    void tally_the_rest();
    /// Throws after an interruption, and otherwise updates the progress line.
    void tick();
    void conclude(std::optional<Error> trouble, Clock::duration elapsed);

    SendSettings settings_;
    std::string broker_;
    const detail::Latch& interrupted_ = catch_interruptions();
    Broadcaster node_;
    TicketWindow window_;
    sources::Audience audience_{report};
    std::atomic<bool> source_wanted_ = true;
    std::exception_ptr source_error_;

    std::vector<TicketWindow::Entry> taken_;
    std::size_t tallied_ = 0;  ///< How many of `taken_` are in the tally.
    Tally tally_;
    std::uint64_t expected_ = 0;
    Clock::time_point next_progress_;
    std::string explained_;  ///< The reason for waiting that was last shown.
};

}  // namespace wipecast::cli
