#include "tests/simulation/network.hpp"

#include <algorithm>
#include <utility>

#include "lib/wire/topic.hpp"

namespace wipecast::sim {
namespace {

constexpr Duration reconnect_interval = 100ms;
constexpr std::size_t high_water_mark = 256;

}  // namespace

Network::Network(World& world, const Mix& mix) : world_(&world), mix_(&mix) {}

Network::~Network() = default;

std::size_t Network::serve(Server server) {
    servers_.push_back(std::move(server));
    return servers_.size() - 1;
}

Link& Network::add_link(bool sheltered, Step on_input) {
    return *links_.emplace_back(std::make_unique<Link>(*this, sheltered, std::move(on_input)));
}

bool Network::reaches(const std::string& route) const {
    const std::uint64_t connection = std::stoull(route);
    const Link& link = *routes_.at(connection - 1);
    return link.control_.connection == connection && link.reaches_broker(link.control_);
}

void Network::reply(const std::string& route, const std::string& frame) {
    Link& link = *routes_.at(std::stoull(route) - 1);
    if (reaches(route)) link.send_down(link.control_, frame);
}

void Network::publish(std::size_t address, const std::string& frame) {
    const auto matches = [&](const std::string& topic) { return frame.starts_with(topic); };
    for (const std::unique_ptr<Link>& link : links_) {
        if (link->address_ == address && link->reaches_broker(link->events_) &&
            std::ranges::any_of(link->served_topics_, matches)) {
            link->send_down(link->events_, frame);
        }
    }
}

void Network::unbind(std::size_t address, bool silently) {
    ++servers_[address].binding;
    if (silently) return;
    for (const std::unique_ptr<Link>& link : links_) {
        if (link->address_ == address) link->disconnect(Duration::zero());
    }
}

Time Network::heal() {
    healed_ = true;
    return troubled_until_;
}

Link::Link(Network& network, bool sheltered, Step on_input)
    : network_(&network),
      world_(network.world_),
      mix_(network.mix_),
      sheltered_(sheltered),
      on_input_(std::move(on_input)),
      address_(world_->random().below(network.servers_.size())),
      hidden_until_(network.servers_.size()),
      topics_{std::string(topic::pulse)} {}

void Link::dial() {
    address_ = (address_ + 1) % network_->servers_.size();
    reopen(events_, false);
    reopen(control_, true);
}

void Link::dial_events() { reopen(events_, !one_port_); }

void Link::close() {
    reopen(events_, false);
    reopen(control_, false);
}

void Link::reopen(Socket& socket, bool open) {
    socket.open = open;
    socket.connection = 0;
    socket.frames.clear();
    ++socket.dial;
    if (open) connect(socket, latency());
}

void Link::connect(Socket& socket, Duration delay) {
    world_->after(delay, [this, &socket, dial = socket.dial] {
        if (socket.dial != dial) return;
        if (is_cut(socket.up) || is_cut(socket.down) || world_->now() < refused_until_ || !server().responds()) {
            connect(socket, reconnect_interval);
            return;
        }
        network_->routes_.push_back(this);
        socket.connection = network_->routes_.size();
        socket.binding = server().binding;
        wires_[socket.up].last_arrival = wires_[socket.down].last_arrival = Time::zero();
        if (&socket == &control_) {
            on_input_();
            return;
        }
        served_topics_.clear();
        send_topics(latency());
    });
}

void Link::break_connection(Socket& socket) {
    world_->after(latency(), [this, &socket, connection = socket.connection] {
        if (connection == 0 || socket.connection != connection) return;
        socket.connection = 0;
        connect(socket, reconnect_interval);
        on_input_();
    });
}

bool Link::reaches_broker(const Socket& socket) const {
    return socket.connection != 0 && socket.binding == server().binding;
}

void Link::change(const TopicChange& change) {
    if (change.subscribe) {
        topics_.insert(change.topic);
    } else {
        topics_.erase(change.topic);
    }
    send_topics(latency());
}

// Subscriptions are late but never lost while their connection lasts, as the node sets no limit on their queue.
void Link::send_topics(Duration delay) {
    if (std::exchange(topics_on_their_way_, true)) return;
    world_->after(delay, [this] {
        topics_on_their_way_ = false;
        if (!reaches_broker(events_)) return;
        if (is_cut(events_up) || !server().responds()) {
            send_topics(reconnect_interval);
            return;
        }
        const std::set<std::string> before = std::exchange(served_topics_, topics_);
        for (const std::string& name : topics_) {
            if (name.starts_with(topic::probe_mark) && !before.contains(name)) network_->publish(address_, name);
        }
    });
}

void Link::send(const std::string& frame) {
    if (!reaches_broker(control_)) return;
    transmit(control_up,
             [this, frame, &broker = server(), connection = control_.connection, binding = control_.binding] {
                 if (binding != broker.binding && !accepts_old_frame()) return;
                 broker.receive(std::to_string(connection), frame);
             });
}

void Link::send_down(Socket& socket, const std::string& frame) {
    transmit(socket.down, [this, &socket, frame, connection = socket.connection] {
        if (!socket.open || socket.frames.size() >= high_water_mark) return;
        if (socket.connection != connection && !accepts_old_frame()) return;
        socket.frames.push_back(frame);
        on_input_();
    });
}

bool Link::accepts_old_frame() {
    if (mix_->frames_outlive_connections) world_->saw(Seen::frames_from_old_connections);
    return mix_->frames_outlive_connections;
}

Duration Link::latency() { return 10us + world_->random().up_to(is_rough() ? mix_->latency : 200us); }

void Link::transmit(Way way, Step arrive) {
    Random& random = world_->random();
    const bool rough = is_rough();
    if (is_cut(way) || (rough && random.percent(mix_->loss))) {
        world_->saw(Seen::frames_lost);
        return;
    }
    const auto delay = [&] {
        Wire& wire = wires_[way];
        Time arrival = world_->now() + latency();
        if (rough && random.percent(mix_->long_delays)) arrival += random.skewed(4 * mix_->lease());
        if (world_->now() < wire.lags_until) arrival += wire.lag;
        if (!rough || !mix_->reorders) arrival = std::max(arrival, wire.last_arrival);
        if (arrival < wire.last_arrival) world_->saw(Seen::frames_overtaken);
        wire.last_arrival = std::max(wire.last_arrival, arrival);
        trouble_for(arrival - world_->now());
        return arrival - world_->now();
    };
    if (rough && random.percent(mix_->doubling)) {
        world_->saw(Seen::frames_doubled);
        world_->after(delay(), arrive);
    }
    world_->after(delay(), std::move(arrive));
}

Time Link::trouble_for(Duration length) {
    network_->troubled_until_ = std::max(network_->troubled_until_, world_->now() + length);
    return world_->now() + length;
}

void Link::cut(Ways ways, Duration length) {
    for (std::size_t way = 0; way < ways.size(); ++way) {
        if (ways[way]) wires_[way].cut_until = trouble_for(length);
    }
}

void Link::lag(Ways ways, Duration delay, Duration length) {
    trouble_for(length + delay);
    for (std::size_t way = 0; way < ways.size(); ++way) {
        if (!ways[way]) continue;
        wires_[way].lag = delay;
        wires_[way].lags_until = world_->now() + length;
    }
}

void Link::hide(std::size_t address, Duration length) {
    hidden_until_[address] = std::max(hidden_until_[address], trouble_for(length));
}

void Link::disconnect(Duration length) {
    refused_until_ = std::max(refused_until_, trouble_for(length));
    if (control_.connection != 0) break_connection(control_);
    if (events_.connection != 0) break_connection(events_);
}

}  // namespace wipecast::sim
