#include "tests/inproc/cluster.hpp"

#include <algorithm>
#include <utility>

#include <doctest/doctest.h>

namespace wipecast::test {

namespace {
constexpr const char* cluster_endpoint = "inproc://broker";
}

Cluster::Cluster(Tuning tuning) : tuning_(tuning) { start_broker(); }

void Cluster::start_broker() {
    broker_ = std::make_unique<Broker>(BrokerOptions{.listen = cluster_endpoint,
                                                     .store = "memory",
                                                     .retry_limit = tuning_.retry_limit,
                                                     .ack_timeout = tuning_.ack_timeout,
                                                     .lease = tuning_.lease,
                                                     .retain = tuning_.retain,
                                                     .context = context_});
}

Options Cluster::options(Options options) const {
    options.broker = cluster_endpoint;
    options.context = context_;
    return options;
}

Broadcaster& Cluster::start(const Options& options) {
    return *nodes_.emplace_back(std::make_unique<Broadcaster>(options));
}

Broadcaster& Cluster::join(Options options) {
    Broadcaster& node = start(this->options(std::move(options)));
    REQUIRE(node.wait_fresh(patience));
    return node;
}

Relayed Cluster::start_through_relay(Options options, Relay::Match match) {
    Relay& relay = *relays_.emplace_back(std::make_unique<Relay>(context_, *broker_, options.name));
    relay.lose(std::move(match));
    options.broker = relay.endpoint();
    options.events = relay.events_endpoint();
    options.context = context_;
    return {.node = start(options), .relay = relay};
}

Relayed Cluster::join_through_relay(Options options) {
    const Relayed relayed = start_through_relay(std::move(options), {});
    REQUIRE(relayed.node.wait_fresh(patience));
    return relayed;
}

Broadcaster& Cluster::writer() {
    if (writer_ == nullptr) writer_ = &join({.name = "writer"});
    return *writer_;
}

Ticket Cluster::announce(std::string_view entity, std::string_view key, Action action) {
    Ticket ticket = writer().announce(entity, action, key);
    REQUIRE(ticket.wait_accepted(patience).accepted());
    return ticket;
}

void Cluster::announce_each(std::string_view entity, int first, int last) {
    for (int key = first; key <= last; ++key) announce(entity, std::to_string(key));
}

void Cluster::catch_up() const {
    REQUIRE(eventually([&] {
        return std::ranges::all_of(broker_->status().nodes,
                                   [](const NodeStatus& node) { return node.lag_events == 0; });
    }));
}

NodeStatus Cluster::status_of(std::string_view name) const {
    for (const NodeStatus& node : broker_->status().nodes) {
        if (node.name == name) return node;
    }
    return {};
}

std::string summary(const Receipt& receipt) {
    if (!receipt.settled()) return std::string(to_string(receipt.state));
    std::string text = std::to_string(receipt.applied) + " applied";
    for (const Straggler& straggler : receipt.stragglers) {
        text.append(", ").append(straggler.node).append(" ").append(to_string(straggler.outcome));
    }
    return text;
}

}  // namespace wipecast::test
