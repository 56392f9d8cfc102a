#include "tests/staleness/failover_trial.hpp"

#include <bitset>
#include <stdexcept>
#include <utility>

#include "tests/staleness/contestant.hpp"

namespace wipecast::staleness {
namespace {

/// Each question is a new connection, so asking without a pause would be a load of its own.
constexpr std::chrono::milliseconds status_pause{50};

}  // namespace

FailoverTrial::FailoverTrial(const std::vector<std::string>& broker_flags, unsigned events_per_second,
                             std::uint64_t seed)
    : random_(seed),
      brokers_{GroupMember(database_, broker_flags), GroupMember(database_, broker_flags)},
      lease_(find_leader().status.lease),
      nodes_(wipecast_node_program(), seed, {}, true) {
    for (std::size_t number = 0; number < node_count; ++number) nodes_.start(number, addresses(), "");
    wait_until_serving();
    announcer_.emplace(addresses(), nodes_.directory(), events_per_second);
}

void FailoverTrial::fill_log() {
    // Only a log that is being trimmed ever shrinks.
    Clock::time_point grew = Clock::now();
    for (std::uint64_t before = 0;; std::this_thread::sleep_for(status_pause)) {
        const std::uint64_t bytes = find_leader().status.log_bytes;
        if (bytes < before) return;
        if (bytes > std::exchange(before, bytes)) grew = Clock::now();
        if (Clock::now() - grew > test::patience) throw std::runtime_error("the log neither grows nor is trimmed");
    }
}

void FailoverTrial::fail_over(Failover::Kind kind) {
    // So that faults fall anywhere between two heartbeats, and between two renewals.
    pause_up_to(lease_ / 3);
    const Leader leader = find_leader();
    GroupMember& victim = brokers_.at(leader.index);
    GroupMember& successor = brokers_.at(1 - leader.index);

    Failover failover{.kind = kind, .began = Clock::now(), .log_bytes = leader.status.log_bytes};
    victim.begin(kind);
    const auto taken_over = [&] {
        successor.expect_running();
        return successor.last_term_led() > leader.status.term;
    };
    if (test::eventually(taken_over)) failover.taken_over = Clock::now();
    pause_up_to(lease_);
    victim.end(kind);
    failover.ended = Clock::now();
    failovers_.push_back(failover);
    wait_until_serving();
}

void FailoverTrial::drain() {
    const Version last = announcer_->finish() - 1;
    std::bitset<node_count> done;
    std::size_t next = 0;
    // What has not arrived by then, the verdict counts as lost.
    (void)test::eventually([&] {
        for (const std::vector<Entry>& journal = nodes_.journal(); next < journal.size(); ++next) {
            const Entry& entry = journal[next];
            if (entry.kind == Entry::Kind::applied && entry.version == last) done.set(entry.node);
        }
        return done.all();
    });
}

void FailoverTrial::stop() {
    const std::size_t leader = find_leader().index;
    announcer_.reset();
    nodes_.stop();
    brokers_.at(1 - leader).stop();
    brokers_.at(leader).stop();
}

std::string FailoverTrial::broker_logs() const {
    return "the first broker:\n" + brokers_[0].log() + "the second broker:\n" + brokers_[1].log();
}

FailoverTrial::Leader FailoverTrial::find_leader() {
    Leader leader;
    const auto found = [&] {
        expect_brokers_running();
        const std::array both{brokers_[0].status(), brokers_[1].status()};
        if (both[0] && both[1] && both[0]->role != both[1]->role && both[0]->term == both[1]->term) {
            leader.index = both[0]->role == BrokerRole::leader ? 0 : 1;
            leader.status = *both.at(leader.index);
            return true;
        }
        std::this_thread::sleep_for(status_pause);
        return false;
    };
    if (test::eventually(found)) return leader;
    throw std::runtime_error("with no fault in force, the brokers do not agree on a leader\n" + broker_logs());
}

void FailoverTrial::wait_until_serving() {
    nodes_.wait_until_serving([this] { expect_brokers_running(); });
}

void FailoverTrial::expect_brokers_running() {
    for (GroupMember& broker : brokers_) broker.expect_running();
}

void FailoverTrial::pause_up_to(std::chrono::milliseconds longest) {
    std::this_thread::sleep_for(longest * static_cast<int>(random_() % 101) / 100);
}

}  // namespace wipecast::staleness
