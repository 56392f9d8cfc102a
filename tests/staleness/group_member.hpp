#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <wipecast/status.hpp>

#include "tests/staleness/failovers.hpp"
#include "tests/support/postgres_process.hpp"
#include "tests/support/proxy.hpp"

namespace wipecast::staleness {

/// A broker that reaches a shared PostgreSQL through a proxy of its own. It has the defaults, but for `flags`.
/// Errors: std::runtime_error if it ends unasked, or uncleanly when asked.
class GroupMember {
public:
    GroupMember(const test::PostgresProcess& database, const std::vector<std::string>& flags);

    [[nodiscard]] std::string endpoint() const { return requests_port_.endpoint(); }
    /// Empty if it does not answer soon.
    [[nodiscard]] std::optional<BrokerStatus> status() const;
    /// The last term in which this process said that it led, or 0. Unlike `status`, this puts no load on it.
    [[nodiscard]] std::uint64_t last_term_led() const;
    [[nodiscard]] std::string log() const { return process_ ? process_->err() : ""; }

    void begin(Failover::Kind fault);
    void end(Failover::Kind fault);
    void expect_running();
    void stop();

private:
    test::ReservedPort requests_port_;
    test::ReservedPort events_port_;
    test::Proxy link_;
    test::Command command_;
    std::optional<test::Process> process_;
};

}  // namespace wipecast::staleness
