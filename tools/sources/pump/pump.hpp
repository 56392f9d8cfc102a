#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <wipecast/broadcaster.hpp>
#include <wipecast/source.hpp>

#include "lib/os/latch.hpp"
#include "tools/sources/pump/audience.hpp"
#include "tools/sources/pump/standing_warning.hpp"

namespace wipecast::sources {

struct PumpSettings {
    std::string source{};       ///< Empty for a pump that announces, but vouches for nothing.
    std::string waits_in{};     ///< Where changes wait while the broker takes none, such as "the outbox".
    bool keeps_unsent = false;  ///< What is refused or unsent stays there, so it is not reported as lost.
};

/// The broker's side of a program that reads a database's changes. It sets the pace at which the broker takes them,
/// reports lasting trouble, and ends every wait when the program is interrupted. One thread at a time.
class Pump {
public:
    using Clock = std::chrono::steady_clock;
    /// Called several times a second while the broker is slow, for what the database cannot go without.
    using Meanwhile = std::function<void()>;

    /// `report` gets the pump's diagnostics and its node's warnings and errors, from any thread. It takes the place of
    /// `options.on_diagnostic`. `interrupted` must outlive the pump. Errors: InvalidInput for a bad source name.
    Pump(PumpSettings settings, const Options& options, const detail::Latch& interrupted, DiagnosticHandler report);

    /// Null without a source name.
    [[nodiscard]] Source* source() { return source_ ? &*source_ : nullptr; }
    [[nodiscard]] const std::string& broker() const { return broker_; }
    [[nodiscard]] bool is_interrupted() const { return interrupted_.raised(); }
    [[nodiscard]] const DiagnosticHandler& reporter() const { return report_; }
    void report(const Diagnostic& diagnostic) const { report_(diagnostic); }

    /// These do not wait, provided that at most 32 MiB is announced between two calls of `await_room` or `await_all`.
    /// Errors: InvalidInput.
    Ticket announce(std::string_view entity, Action action, std::string_view key);
    Ticket announce_reset(std::string_view entity);

    /// Waits while too much is unanswered, and costs next to nothing otherwise. False if it is time to end.
    bool await_room(const Meanwhile& meanwhile = {});
    /// Waits until the broker has accepted or refused everything. Once interrupted it waits a second more at most, and
    /// then returns false. So it is also the last call of a clean exit.
    bool await_all(const Meanwhile& meanwhile = {});

    /// Sleeps until `end`, an interruption, a mark to take, or input on `descriptor`.
    void wait_until(Clock::time_point end, int descriptor = -1) const;
    /// Sleeps until `end` or an interruption, for a caller that could not answer a mark.
    void pause_until(Clock::time_point end) const;

    /// Warns of entities that nobody listens to. Call it about once a second; it may wait as long for the broker.
    void check_audience();
    /// Warns if there is no broker, which would go unnoticed with nothing to announce.
    void check_broker();

    /// A failure of the database, which the caller will try again. It is reported once a minute while it lasts.
    void database_failed(Code code, const std::string& message);
    void database_answered(const std::string& name) { database_trouble_.clear(name + " answers again"); }

private:
    struct Unanswered {
        Ticket ticket{};
        std::size_t bytes = 0;
        std::string entity{};
    };

    Ticket track(Ticket ticket, std::string_view entity, std::size_t key_bytes);
    void forget_answered();
    /// Waits while more than `bytes` are unanswered.
    bool await_at_most(std::size_t bytes, const Meanwhile& meanwhile);
    [[nodiscard]] Receipt await_answer(const Ticket& ticket, const Meanwhile& meanwhile);
    void sleep_until(Clock::time_point end, int first_descriptor, int second_descriptor) const;

    PumpSettings settings_;
    std::string broker_;
    const detail::Latch& interrupted_;
    DiagnosticHandler report_;
    Broadcaster node_;
    std::optional<Source> source_;
    Audience audience_{report_};
    StandingWarning database_trouble_{report_};
    StandingWarning broker_trouble_{report_};

    std::deque<Unanswered> unanswered_;
    std::size_t unanswered_bytes_ = 0;
    Clock::time_point exit_by_ = Clock::time_point::max();
};

}  // namespace wipecast::sources
