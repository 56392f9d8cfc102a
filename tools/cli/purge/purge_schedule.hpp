#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/purge/purge.hpp"

namespace wipecast::cli {

/// Which request the purger sends next, and when an event's work is over. It has no socket, thread or clock.
/// Each purge is sent twice: a *first*, for which the listener waits, and a *repeat*. Equal requests that wait are sent
/// as one, and nothing joins a request that has been sent.
class PurgeSchedule {
public:
    using Time = std::chrono::steady_clock::time_point;
    /// Lets the stored cursor pass what a purge was for. It is called once the repeat has succeeded, or never.
    using Release = std::function<void()>;

    struct Settings {
        std::chrono::milliseconds again{2000};
        std::size_t collapse_after = 1000;                 ///< With more repeats overdue, resets replace them.
        std::size_t repeat_bytes = std::size_t{32} << 20;  ///< With more in repeats, the listener must wait.
    };
    struct Sending {
        std::uint64_t id = 0;
        HttpRequest request{};
    };

    explicit PurgeSchedule(const Settings& settings) : settings_(settings) {}

    // Events that the listener has yet to reach.
    [[nodiscard]] std::size_t room_ahead() const;
    [[nodiscard]] std::uint64_t foreseen_through(const std::string& entity) const;
    void foresee(const std::string& entity, std::uint64_t sequence, Purge purge);

    // The listener's present call: begin it, wait until it is answered, and end it.
    [[nodiscard]] bool has_room() const { return repeat_bytes_ < settings_.repeat_bytes; }
    void begin_event(const std::string& entity, std::uint64_t sequence, Purge purge);
    /// Forgets what was foreseen of `entity`, or of every entity for a built-in one: those events may never come.
    void begin_reset(const std::string& entity, std::vector<Purge> purges);
    [[nodiscard]] bool is_answered() const;
    /// Returns why the call has failed. If that is empty, it has scheduled the repeats that are owed, and called `hold`
    /// for each.
    [[nodiscard]] std::string end(const std::function<Release()>& hold);

    // The senders.
    [[nodiscard]] std::optional<Sending> next(Time now);
    /// `failure` is empty for a success.
    void on_answer(std::uint64_t id, const std::string& failure, Time now);
    /// When `next` may have more, if nothing else happens.
    [[nodiscard]] std::optional<Time> next_due() const;

    /// Why a repeat has used up its attempts; it is then never released. Empty if none has.
    [[nodiscard]] const std::string& trouble() const { return trouble_; }
    /// Forgets all work and releases nothing, for when the events will be delivered again.
    void start_over();

private:
    struct First {
        Purge purge{};
        bool answered = false;
        std::string failure{};
        Time sent{};
        /// Shared by the firsts of one request, so that those which the listener reaches late need no further repeat.
        std::shared_ptr<bool> repeated{};
    };
    struct Repeat {
        Purge purge{};
        Time due{};
        Release release{};
        std::size_t bytes = 0;
        unsigned failures = 0;
        std::shared_ptr<bool> repeated{};  ///< Its first's; null once a reset stands for it.
    };
    /// The order in which requests go. Repeats come before firsts, so that they cannot pile up behind new events.
    enum Rank : std::uint8_t { of_reset, of_repeat, of_awaited, of_foreseen, ranks };
    /// One request, and all that it is for.
    struct Job {
        std::vector<std::weak_ptr<First>> firsts{};  ///< One that has expired is no longer wanted.
        std::vector<Repeat> repeats{};
        Rank rank = ranks;
        std::uint64_t turn = 0;
    };
    using Waiting = std::map<HttpRequest, Job>;
    struct InFlight {
        HttpRequest request{};
        Job job{};
        Time sent{};
    };
    struct Foreseen {
        std::map<std::uint64_t, std::shared_ptr<First>> firsts{};
        std::uint64_t through = 0;
    };

    [[nodiscard]] static bool is_wanted(const Job& job);
    Job& job_for(const Purge& purge, Rank rank);
    [[nodiscard]] std::shared_ptr<First> want(Purge purge, Rank rank);
    void schedule(Repeat repeat);
    void release(const Repeat& repeat);
    static void replace_by_reset(Repeat& repeat);
    void retry(Repeat repeat, const std::string& failure, Time now);
    void queue_due_repeats(Time now);
    /// Removes the repeats of keys that `which` picks from the jobs that wait.
    [[nodiscard]] std::vector<Repeat> take_overdue(const std::function<bool(const Repeat&)>& which);
    void supersede(const HttpRequest& reset, Time sent);
    void drop_unwanted();

    Settings settings_;
    std::map<std::string, Foreseen> foreseen_;
    std::vector<std::shared_ptr<First>> awaited_;
    std::multimap<Time, Repeat> not_yet_due_;
    Waiting waiting_;
    std::array<std::map<std::uint64_t, Waiting::iterator>, ranks> queues_;  ///< Each by turn.
    std::map<std::uint64_t, InFlight> in_flight_;                           ///< By turn.
    std::uint64_t last_turn_ = 0;
    std::size_t repeat_bytes_ = 0;
    std::string trouble_;
};

}  // namespace wipecast::cli
