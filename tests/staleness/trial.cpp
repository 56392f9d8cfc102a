#include "tests/staleness/trial.hpp"

#include <bitset>
#include <csignal>
#include <map>
#include <stdexcept>

namespace wipecast::staleness {
namespace {

[[noreturn]] void fail_on_exit(const std::string& who, const test::Outcome& outcome) {
    throw std::runtime_error(who + " exited with " + std::to_string(outcome.exit_code) + ":\n" + outcome.out +
                             outcome.err);
}

void expect_running(std::optional<test::Process>& process, const std::string& who) {
    if (process && !process->running()) fail_on_exit(who, process->wait());
}

void expect_clean_exit(test::Process& process, const std::string& who) {
    const test::Outcome outcome = process.wait();
    if (outcome.exit_code != 0) fail_on_exit(who, outcome);
}

}  // namespace

Trial::Trial(Contestant contestant, std::uint64_t seed)
    : contestant_(std::move(contestant)), node_seeds_(seed), database_(directory_.path()), journal_(directory_.path()) {
    contestant_.server.directory = directory_.path();
    server_.emplace(contestant_.server);
    for (std::size_t number = 0; number < node_count; ++number) {
        nodes_.emplace_back(contestant_);
        start_node(number);
    }
    wait_until_serving();
    started_ = Clock::now();
}

void Trial::begin(const Fault& fault) {
    expect_all_running();
    ++faults_begun_;
    std::optional<test::Process>& node = nodes_.at(fault.node).process;
    switch (fault.kind) {
        case Fault::Kind::kill_server: return server_.reset();
        case Fault::Kind::freeze_server: return server_->signal(SIGSTOP);
        case Fault::Kind::kill_node: return node.reset();
        case Fault::Kind::freeze_node: return node->signal(SIGSTOP);
        case Fault::Kind::cut: return on_ports(fault, &test::Proxy::cut);
        case Fault::Kind::refuse: return on_ports(fault, &test::Proxy::refuse);
        case Fault::Kind::swallow_open: return on_ports(fault, &test::Proxy::swallow_open);
        case Fault::Kind::swallow_all: return on_ports(fault, &test::Proxy::swallow_all);
    }
}

void Trial::end(const Fault& fault) {
    switch (fault.kind) {
        case Fault::Kind::kill_server: server_.emplace(contestant_.server); return;
        case Fault::Kind::freeze_server: return server_->signal(SIGCONT);
        case Fault::Kind::kill_node: return start_node(fault.node);
        case Fault::Kind::freeze_node: return nodes_.at(fault.node).process->signal(SIGCONT);
        default: return on_ports(fault, &test::Proxy::heal);
    }
}

void Trial::run(const std::vector<Fault>& plan, const std::stop_token& give_up) {
    // Steps at the same time keep this order, so a fault ends before the next on its target begins.
    std::multimap<std::chrono::milliseconds, const Fault*> steps;
    for (const Fault& fault : plan) {
        steps.emplace(fault.begins, &fault);
        steps.emplace(fault.ends, &fault);
    }
    for (const auto& [time, fault] : steps) {
        if (give_up.stop_requested()) return;
        std::this_thread::sleep_until(started_ + time);
        time == fault->begins ? begin(*fault) : end(*fault);
    }
    wait_until_serving();
    stop();
}

const std::vector<Entry>& Trial::journal() {
    journal_.read_on(entries_);
    return entries_;
}

void Trial::start_node(std::size_t number) {
    Node& node = nodes_.at(number);
    node.process.emplace(test::Command{
        .args = {contestant_.node_program, directory_.path(), std::to_string(number), std::to_string(node_seeds_()),
                 node.requests.endpoint(), node.events.endpoint(), std::to_string(contestant_.node_setting.count())},
        .keep_input_open = true});
}

void Trial::on_ports(const Fault& fault, void (test::Proxy::*change)()) {
    Node& node = nodes_.at(fault.node);
    if (fault.ports != Fault::Ports::events) (node.requests.*change)();
    if (fault.ports != Fault::Ports::requests) (node.events.*change)();
}

void Trial::wait_until_serving() {
    std::bitset<node_count> hit;
    std::bitset<node_count> settled;
    std::size_t next = journal().size();
    const auto serving = [&] {
        expect_all_running();
        for (const std::size_t size = journal().size(); next < size; ++next) {
            const Entry& entry = entries_[next];
            if (entry.kind == Entry::Kind::hit) hit.set(entry.node);
            if (entry.kind == Entry::Kind::settled) settled.set(entry.node);
        }
        return hit.all() && settled.all();
    };
    if (test::eventually(serving)) return;
    throw std::runtime_error("with no fault in force, only " + std::to_string(hit.count()) + " nodes have hits and " +
                             std::to_string(settled.count()) + " have writes that settle");
}

void Trial::expect_all_running() {
    expect_running(server_, "the server");
    for (Node& node : nodes_) expect_running(node.process, "a node");
}

void Trial::stop() {
    for (Node& node : nodes_) node.process->close_input();
    for (Node& node : nodes_) expect_clean_exit(*node.process, "a node");
    server_->signal(SIGTERM);
    expect_clean_exit(*server_, "the server");
}

}  // namespace wipecast::staleness
