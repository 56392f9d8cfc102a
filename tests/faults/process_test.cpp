// Runs the trials of trial/, each in a process of its own.

#include <list>
#include <set>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wipecast/wipecast.hpp>

#include "tests/support/broker_process.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

/// Runs the trials of a group side by side, checks that each exits cleanly, and returns their names.
std::vector<std::string> pass_trials(const std::string& group, const std::string& broker,
                                     const std::string& drain_timeout = "20s") {
    std::vector<std::string> names = lines(run({{WIPECAST_PROCESS_TRIAL, group}}).out);
    REQUIRE_FALSE(names.empty());
    const TempDirectory directory;
    std::list<Process> trials;
    for (const std::string& name : names) {
        trials.emplace_back(Command{.args = {WIPECAST_PROCESS_TRIAL, group, name, broker, drain_timeout},
                                    .directory = directory.path()});
    }
    for (const std::string& name : names) {
        CAPTURE(name);
        const Outcome outcome = trials.front().wait();
        CHECK(outcome.exit_code == 0);
        CHECK(outcome.err == "");
        trials.pop_front();
    }
    return names;
}

}  // namespace

TEST_CASE("however a process ends normally, it exits with 0 and the shared node sends what was announced") {
    const BrokerProcess broker;
    const std::vector<std::string> names = pass_trials("exits", broker.endpoint());
    std::multiset<std::string> keys;
    Broadcaster({.broker = broker.endpoint()}).read_log({.entity = "exit"}, [&](const LoggedEvent& event) {
        keys.insert(event.key);
    });
    for (const std::string& name : names) {
        CAPTURE(name);
        CHECK(keys.count(name) == 1);
    }
}

TEST_CASE("however a process ends normally, it exits with 0 when there is no broker") {
    const ReservedPort nobody;
    pass_trials("exits", nobody.endpoint(), "100ms");
}

// A sanitizer needs descriptors and address space of its own, and cannot follow threads that start after a fork.
#ifndef WIPECAST_SANITIZED
TEST_CASE("a forked child may use or drop what it inherits, and exits") {
    const BrokerProcess broker;
    pass_trials("forks", broker.endpoint());
}

TEST_CASE("a process that is short of descriptors or threads gets Unavailable, and is never aborted") {
    const BrokerProcess broker;
    pass_trials("shortages", broker.endpoint());
}
#endif

}  // namespace wipecast::test
