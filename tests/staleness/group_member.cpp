#include "tests/staleness/group_member.hpp"

#include <csignal>

#include <wipecast/broadcaster.hpp>
#include <wipecast/error.hpp>

#include "tests/staleness/nodes.hpp"
#include "tests/support/programs.hpp"

namespace wipecast::staleness {

GroupMember::GroupMember(const test::PostgresProcess& database, const std::vector<std::string>& flags)
    : link_(database.endpoint()),
      command_{{test::broker_program(), "--listen=" + endpoint(), "--events=" + events_port_.endpoint(),
                "--store=" + test::PostgresProcess::url_through(link_.endpoint())}} {
    command_.args.insert(command_.args.end(), flags.begin(), flags.end());
    process_.emplace(command_).wait_for_err("listening on ");
}

std::optional<BrokerStatus> GroupMember::status() const {
    try {
        return Broadcaster({.broker = endpoint(), .name = "probe"}).status(std::chrono::seconds(2)).broker;
    } catch (const Unavailable&) {
        return std::nullopt;
    }
}

std::uint64_t GroupMember::last_term_led() const {
    constexpr std::string_view label = "leading in term ";
    std::string text = log();
    text.resize(text.rfind('\n') + 1);
    const std::size_t found = text.rfind(label);
    return found == std::string::npos ? 0 : std::stoull(text.substr(found + label.size()));
}

void GroupMember::begin(Failover::Kind fault) {
    switch (fault) {
        case Failover::Kind::kill: return process_.reset();
        case Failover::Kind::freeze: return process_->signal(SIGSTOP);
        case Failover::Kind::swallow: return link_.swallow_all();
        case Failover::Kind::refuse: return link_.refuse();
        case Failover::Kind::stop: return process_->signal(SIGTERM);
    }
}

void GroupMember::end(Failover::Kind fault) {
    switch (fault) {
        case Failover::Kind::stop: expect_clean_exit(*process_, "a broker"); [[fallthrough]];
        case Failover::Kind::kill: process_.emplace(command_); return;
        case Failover::Kind::freeze: return process_->signal(SIGCONT);
        case Failover::Kind::swallow:
        case Failover::Kind::refuse: return link_.heal();
    }
}

void GroupMember::expect_running() { staleness::expect_running(process_, "a broker"); }

void GroupMember::stop() {
    process_->signal(SIGTERM);
    expect_clean_exit(*process_, "a broker");
}

}  // namespace wipecast::staleness
