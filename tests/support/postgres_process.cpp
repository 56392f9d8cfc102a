#include "tests/support/postgres_process.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <utility>

#include <doctest/doctest.h>

namespace wipecast::test {
namespace {

/// Each child of the server leads a process group of its own, so no one signal reaches them all.
std::vector<int> children_of(int pid) {
    std::ifstream list("/proc/" + std::to_string(pid) + "/task/" + std::to_string(pid) + "/children");
    return {std::istream_iterator<int>(list), {}};
}

bool has_ended(int pid) {
    std::string status;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
    return status.empty() || status.at(status.rfind(')') + 2) == 'Z';
}

}  // namespace

PostgresProcess::PostgresProcess(std::vector<std::string> options) : options_(std::move(options)) { start(); }

PostgresProcess::~PostgresProcess() {
    if (!process_) return;
    try {
        thaw();
        process_->signal(SIGQUIT);
        process_->wait();
    } catch (const std::exception& error) {
        FAIL_CHECK(doctest::String(error.what()));
    }
}

void PostgresProcess::start() {
    Command command{{WIPECAST_POSTGRES_SCRIPT, "run", folder_.path(), std::to_string(port_.number())}};
    command.args.insert(command.args.end(), options_.begin(), options_.end());
    process_.emplace(command).wait_for_err("ready to accept connections");
}

void PostgresProcess::signal_all(int number) {
    // A stopped parent neither forks nor reaps, so the list of its children stays true.
    if (number != SIGCONT) process_->signal(SIGSTOP);
    const std::vector<int> children = children_of(process_->pid());
    if (children.empty()) throw std::runtime_error("/proc lists no children of PostgreSQL");
    for (const int child : children) ::kill(child, number);
    // A new server refuses to start while any of them holds the shared memory.
    if (number == SIGKILL && !eventually([&] { return std::ranges::all_of(children, has_ended); })) {
        throw std::runtime_error("a process of PostgreSQL outlived SIGKILL");
    }
    process_->signal(number);
}

void PostgresProcess::freeze() {
    frozen_ = true;
    signal_all(SIGSTOP);
}

void PostgresProcess::thaw() {
    if (std::exchange(frozen_, false)) signal_all(SIGCONT);
}

void PostgresProcess::kill() {
    signal_all(SIGKILL);
    process_.reset();
}

std::string PostgresProcess::url_through(const std::string& endpoint) {
    return "postgresql://postgres@127.0.0.1" + endpoint.substr(endpoint.rfind(':')) + "/postgres";
}

std::string PostgresProcess::sql(const std::string& statements) const {
    static const std::string psql = lines(run({{WIPECAST_POSTGRES_SCRIPT, "bin"}}).out).at(0) + "/psql";
    const Outcome outcome = run({.args = {psql, "-XqAt", "-v", "ON_ERROR_STOP=1", url()}, .input = statements});
    if (outcome.exit_code != 0) throw std::runtime_error(outcome.err);
    return outcome.out;
}

}  // namespace wipecast::test
