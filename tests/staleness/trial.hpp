#pragma once

#include <deque>
#include <optional>
#include <random>
#include <stop_token>
#include <vector>

#include "tests/staleness/contestant.hpp"
#include "tests/staleness/database.hpp"
#include "tests/staleness/faults.hpp"
#include "tests/staleness/journal.hpp"
#include "tests/support/proxy.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::staleness {

/// A contestant's server and nodes at work, each node behind two proxies of its own.
/// Errors: std::runtime_error if a process ends unasked, or a node does not recover.
class Trial {
public:
    /// Returns once every node is serving.
    Trial(Contestant contestant, std::uint64_t seed);

    void begin(const Fault& fault);
    void end(const Fault& fault);
    /// Begins and ends each fault on time, waits until every node is serving again, and stops all the processes.
    void run(const std::vector<Fault>& plan, const std::stop_token& give_up = {});

    /// All that the nodes have done so far.
    [[nodiscard]] const std::vector<Entry>& journal();
    /// The time from which the plan counts.
    [[nodiscard]] Clock::time_point started() const { return started_; }
    [[nodiscard]] std::size_t faults_begun() const { return faults_begun_; }

private:
    struct Node {
        explicit Node(const Contestant& contestant)
            : requests(contestant.requests_port.endpoint()), events(contestant.events_endpoint) {}

        test::Proxy requests;
        test::Proxy events;
        std::optional<test::Process> process;
    };

    void start_node(std::size_t number);
    void on_ports(const Fault& fault, void (test::Proxy::*change)());
    /// Waits until every node has had a new hit, and has seen a write settle.
    void wait_until_serving();
    void expect_all_running();
    void stop();

    Contestant contestant_;
    std::mt19937_64 node_seeds_;
    test::TempDirectory directory_;
    Database database_;  ///< Makes the file before the nodes race to.
    Journal journal_;
    std::vector<Entry> entries_;
    std::optional<test::Process> server_;
    std::deque<Node> nodes_;
    Clock::time_point started_;
    std::size_t faults_begun_ = 0;
};

}  // namespace wipecast::staleness
