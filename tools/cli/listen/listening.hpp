#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <wipecast/wipecast.hpp>

#include "tools/cli/listen/listen_output.hpp"
#include "tools/cli/output/interruptions.hpp"

namespace wipecast::cli {

/// What a listening command does with each event and reset, before its line is printed.
class Recipient {
public:
    Recipient() = default;
    virtual ~Recipient() = default;
    Recipient(const Recipient&) = delete;
    Recipient& operator=(const Recipient&) = delete;
    Recipient(Recipient&&) = delete;
    Recipient& operator=(Recipient&&) = delete;

    // Each is a listener: throwing asks for another attempt.
    virtual void take(const Broadcaster& node, const Event& event) = 0;
    virtual void take(const Broadcaster& node, const Reset& reset) = 0;

    /// Unless the node is durable: makes up for the time before the subscription, which is now in force.
    /// It may run beside `take`.
    /// After an Error the node unsubscribes, so as not to pass for fresh, and tries again later.
    virtual void catch_up(const Broadcaster& /*node*/) {}
    /// Why work that a durable node's `take` left for later has failed; empty if none has. The node then unsubscribes,
    /// calls `start_over` and resumes from its stored cursor, so that a failure which lasts is a listener's, and shows.
    [[nodiscard]] virtual std::string trouble() { return {}; }
    virtual void start_over() {}
    /// Cuts short a `take` that is running. It is called from another thread.
    virtual void stop() {}
};

struct ListenSettings {
    std::string name{};
    std::uint64_t count = 0;  ///< The command ends after this many events; with 0, never.
    bool observe = false;
    bool json = false;
    bool durable = false;
    std::uint64_t collapse_after = 0;  ///< With 0, never.
};

/// Errors: InvalidInput if the settings do not go together, or with so many entities.
void check_listening(const ListenSettings& settings, const std::vector<std::string>& entities);

/// One run of `listen`, `forward` or `purge`, from connecting to leaving the cluster.
class Listening {
public:
    /// `recipient` may be null, and must otherwise outlive this.
    Listening(const ListenSettings& settings, const Options& options, Recipient* recipient);

    /// `activity` precedes the entities in the note that says "ready", as in "listening to".
    /// Errors: Unavailable if the broker will not have a durable node.
    void run(const std::vector<std::string>& entities, const std::string& activity);

private:
    [[nodiscard]] Options node_options(Options options);
    void on_diagnostic(const Diagnostic& diagnostic);
    [[nodiscard]] Subscription watch(const std::vector<std::string>& entities);
    void serve(const std::vector<std::string>& entities, Subscription& subscription);
    // These two return false if it is time to end instead.
    [[nodiscard]] bool join(const std::vector<std::string>& entities, Subscription& subscription);
    [[nodiscard]] bool wait_until_fresh(const std::string& why_slow);
    [[nodiscard]] bool should_end(std::chrono::milliseconds wait);
    template <typename Notice>
    void hand_over(const Notice& notice);
    /// For a durable node that only prints, the line is the work, so it must have been written.
    [[nodiscard]] bool is_done();
    void on_event(const Event& event);
    void on_reset(const Reset& reset);
    void leave();
    [[noreturn]] void leave_unapplied();

    ListenSettings settings_;
    std::string broker_;
    Recipient* recipient_;
    const detail::Latch& interrupted_ = catch_interruptions();
    detail::Latch ended_;
    ListenOutput output_;
    std::uint64_t events_ = 0;
    std::atomic<bool> said_why_waiting_ = false;
    std::string waits_for_;                ///< The last rejection that will pass.
    std::optional<Diagnostic> rejection_;  ///< Written by the node's callback, and read once the node has closed.
    Broadcaster node_;                     ///< The node comes last, since its threads use the other members.
};

}  // namespace wipecast::cli
