#include "tests/staleness/trial.hpp"

#include <csignal>
#include <map>

namespace wipecast::staleness {

Trial::Trial(Contestant contestant, std::uint64_t seed)
    : contestant_(std::move(contestant)), nodes_(contestant_.node_program, seed, contestant_.node_setting) {
    contestant_.server.directory = nodes_.directory();
    server_.emplace(contestant_.server);
    for (std::size_t number = 0; number < node_count; ++number) {
        links_.emplace_back(contestant_);
        start_node(number);
    }
    wait_until_serving();
    started_ = Clock::now();
}

void Trial::begin(const Fault& fault) {
    expect_running(server_, "the server");
    nodes_.expect_all_running();
    ++faults_begun_;
    switch (fault.kind) {
        case Fault::Kind::kill_server: return server_.reset();
        case Fault::Kind::freeze_server: return server_->signal(SIGSTOP);
        case Fault::Kind::kill_node: return nodes_.kill(fault.node);
        case Fault::Kind::freeze_node: return nodes_.signal(fault.node, SIGSTOP);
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
        case Fault::Kind::freeze_node: return nodes_.signal(fault.node, SIGCONT);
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
    nodes_.stop();
    server_->signal(SIGTERM);
    expect_clean_exit(*server_, "the server");
}

void Trial::start_node(std::size_t number) {
    nodes_.start(number, links_.at(number).requests.endpoint(), links_.at(number).events.endpoint(),
                 number < contestant_.languages.size() ? contestant_.languages[number] : "");
}

void Trial::on_ports(const Fault& fault, void (test::Proxy::*change)()) {
    Link& link = links_.at(fault.node);
    if (fault.ports != Fault::Ports::events) (link.requests.*change)();
    if (fault.ports != Fault::Ports::requests) (link.events.*change)();
}

void Trial::wait_until_serving() {
    nodes_.wait_until_serving([this] { expect_running(server_, "the server"); });
}

}  // namespace wipecast::staleness
