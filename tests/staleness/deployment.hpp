#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <wipecast/broadcaster.hpp>

#include "tests/staleness/commit_faults.hpp"
#include "tests/staleness/commit_verdict.hpp"
#include "tests/staleness/contestant.hpp"
#include "tests/staleness/nodes.hpp"
#include "tests/staleness/workload.hpp"
#include "tests/support/postgres_process.hpp"
#include "tests/support/proxy.hpp"

namespace wipecast::staleness {

/// How commits reach a contestant's caches.
enum class Feed : std::uint8_t {
    follow,
    relay,
    unguarded,  ///< `follow`, with no guard in the broker. The check must catch this one.
    max_stale,  ///< `follow`, with caches that serve while they are not fresh. And this one.
    redis,
};
[[nodiscard]] std::string describe(Feed feed);

struct CommitSettings {
    std::uint64_t seed = 1;
    std::chrono::milliseconds lease{500};
    std::chrono::milliseconds max_lag{500};
    std::vector<std::string> broker_flags{};
    Traffic traffic{.divisor = 4};

    [[nodiscard]] std::chrono::milliseconds bound() const { return lease + max_lag; }
};

/// One contestant's server, source and nodes, on a database that it shares with the others.
/// Errors: std::runtime_error if a process ends unasked, a sync is refused, or a node does not recover.
class Deployment {
public:
    Deployment(Feed feed, const CommitSettings& settings, const test::PostgresProcess& database);

    /// Killing and freezing the database are left to the caller.
    void begin(const CommitFault& fault);
    void end(const CommitFault& fault);
    /// A source exits if the database is out of reach when it starts. With `excused`, that one is started again.
    void supervise(bool excused);
    void wait_until_serving();
    void stop();

    /// Does not wait, and does nothing without a guard. Safe from any thread.
    void sync(std::size_t writer);

    [[nodiscard]] Feed feed() const { return feed_; }
    [[nodiscard]] const std::vector<Entry>& reads() { return nodes_.journal(); }
    [[nodiscard]] std::vector<SettledSync> syncs() const;
    /// What all of its sources have printed.
    [[nodiscard]] std::string source_logs() const { return source_logs_ + (source_ ? source_->err() : ""); }

private:
    struct Link {
        Link(const std::string& requests_target, const std::string& events_target)
            : requests(requests_target), events(events_target) {}

        test::Proxy requests;
        test::Proxy events;
    };

    [[nodiscard]] test::Command source_command() const;
    void start_source();
    void kill_source();
    void start_node(std::size_t number);
    void signal(const CommitFault& fault, int number);
    void on_proxies(const CommitFault& fault, void (test::Proxy::*change)());

    Feed feed_;
    CommitSettings settings_;
    Contestant contestant_;
    Link server_link_;  ///< Every other link leads through this one.
    Link source_link_;
    std::deque<Link> node_links_;
    test::Proxy database_link_;  ///< Only for the source.
    Nodes nodes_;
    std::optional<test::Process> server_;
    std::optional<test::Process> source_;
    Clock::time_point source_started_;
    std::string source_logs_;
    mutable std::mutex mutex_;  ///< Guards the next two.
    std::vector<SettledSync> syncs_;
    std::string refusal_;
    std::deque<Broadcaster> syncers_;  ///< Each shares a node's link, and so its faults.
};

}  // namespace wipecast::staleness
