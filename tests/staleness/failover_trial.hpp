#pragma once

#include <array>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tests/staleness/announcer.hpp"
#include "tests/staleness/failover_verdict.hpp"
#include "tests/staleness/group_member.hpp"
#include "tests/staleness/nodes.hpp"

namespace wipecast::staleness {

/// Two brokers on one PostgreSQL, the nodes, and an announcer of numbered events.
/// Errors: std::runtime_error if a process ends unasked, or the brokers or the nodes do not recover.
class FailoverTrial {
public:
    /// Returns once every node is serving.
    FailoverTrial(const std::vector<std::string>& broker_flags, unsigned events_per_second, std::uint64_t seed);

    /// Returns once the leader has begun to trim its log.
    void fill_log();
    /// Does this to the leader, undoes it some time after the takeover, and waits until every node is serving again.
    void fail_over(Failover::Kind kind);
    /// Stops the announcer, and gives its events time to arrive.
    void drain();
    /// Stops all the processes.
    void stop();

    /// Call `drain` first.
    [[nodiscard]] FailoverVerdict verdict() { return judge(nodes_.journal(), failovers_, lease_); }
    [[nodiscard]] const std::vector<Failover>& failovers() const { return failovers_; }
    /// As the nodes are given them.
    [[nodiscard]] std::string addresses() const { return brokers_[0].endpoint() + ',' + brokers_[1].endpoint(); }
    /// Of the two processes that run now.
    [[nodiscard]] std::string broker_logs() const;

private:
    struct Leader {
        std::size_t index = 0;
        BrokerStatus status{};
    };

    /// Waits until one broker leads, and the other stands by and has seen that term in the database.
    Leader find_leader();
    void wait_until_serving();
    void expect_brokers_running();
    void pause_up_to(std::chrono::milliseconds longest);

    std::mt19937_64 random_;
    test::PostgresProcess database_;
    std::array<GroupMember, 2> brokers_;
    std::chrono::milliseconds lease_;
    Nodes nodes_;
    std::optional<Announcer> announcer_;
    std::vector<Failover> failovers_;
};

}  // namespace wipecast::staleness
