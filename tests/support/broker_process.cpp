#include "tests/support/broker_process.hpp"

#include <doctest/doctest.h>

#include "tests/support/programs.hpp"

namespace wipecast::test {
namespace {

std::string word_after(const std::string& line, std::string_view label) {
    const std::string rest = line.substr(line.find(label) + label.size());
    return rest.substr(0, rest.find_first_of(",; "));
}

}  // namespace

Command broker_command(const BrokerSetup& setup) {
    Command command{{broker_program(), "--store", setup.store, "--lease", setup.lease}};
    command.args.insert(command.args.end(), {"--listen", setup.listen.empty() ? "tcp://127.0.0.1:0" : setup.listen});
    if (!setup.events.empty()) command.args.insert(command.args.end(), {"--events", setup.events});
    command.args.insert(command.args.end(), setup.flags.begin(), setup.flags.end());
    return command;
}

BrokerProcess::BrokerProcess(BrokerSetup setup) : setup_(std::move(setup)) {
    if (setup_.listen.empty()) {
        setup_.listen = listen_port_.endpoint();
        if (setup_.events.empty()) setup_.events = events_port_.endpoint();
    }
    if (setup_.start) start();
}

BrokerProcess::~BrokerProcess() {
    if (!process_) return;
    try {
        const Outcome outcome = stop();
        if (outcome.exit_code != 0) FAIL_CHECK("the broker exited with ", outcome.exit_code, ":\n", outcome.err);
    } catch (const std::exception& error) {
        FAIL_CHECK(doctest::String(error.what()));
    }
}

void BrokerProcess::start() {
    const std::string line = process_.emplace(broker_command(setup_)).wait_for_err("listening on ");
    setup_.listen = word_after(line, "listening on ");
    setup_.events = word_after(line, "events on ");
}

Outcome BrokerProcess::stop(int signal) {
    // In case the test left it stopped. Sent later, this could upset a leak check at exit.
    if (signal != SIGKILL) process().signal(SIGCONT);
    process().signal(signal);
    Outcome outcome = process().wait();
    process_.reset();
    return outcome;
}

void BrokerProcess::restart() {
    kill();
    start();
}

}  // namespace wipecast::test
