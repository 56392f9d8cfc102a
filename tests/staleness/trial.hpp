#pragma once

#include <deque>
#include <optional>
#include <stop_token>
#include <vector>

#include "tests/staleness/contestant.hpp"
#include "tests/staleness/faults.hpp"
#include "tests/staleness/nodes.hpp"
#include "tests/support/proxy.hpp"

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
    [[nodiscard]] const std::vector<Entry>& journal() { return nodes_.journal(); }
    /// The time from which the plan counts.
    [[nodiscard]] Clock::time_point started() const { return started_; }
    [[nodiscard]] std::size_t faults_begun() const { return faults_begun_; }

private:
    struct Link {
        explicit Link(const Contestant& contestant)
            : requests(contestant.requests_port.endpoint()), events(contestant.events_endpoint) {}

        test::Proxy requests;
        test::Proxy events;
    };

    void start_node(std::size_t number);
    void on_ports(const Fault& fault, void (test::Proxy::*change)());
    void wait_until_serving();

    Contestant contestant_;
    std::deque<Link> links_;
    Nodes nodes_;
    std::optional<test::Process> server_;
    Clock::time_point started_;
    std::size_t faults_begun_ = 0;
};

}  // namespace wipecast::staleness
