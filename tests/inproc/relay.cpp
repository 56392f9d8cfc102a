#include "tests/inproc/relay.hpp"

#include <algorithm>
#include <array>

#include "lib/wire/codec.hpp"
#include "lib/wire/topic.hpp"

namespace wipecast::test {

bool Frame::carries(std::string_view entity, detail::Sequence sequence) {
    const auto* events = broker_says<detail::Events>();
    return events != nullptr && std::ranges::any_of(events->batches, [&](const detail::Batch& batch) {
               return batch.entity == entity && batch.first <= sequence && sequence <= batch.last();
           });
}

void Frame::encode_again() {
    payload.clear();
    if (from_node) detail::encode(*from_node, payload);
    if (from_broker) detail::encode(*from_broker, payload);
}

Relay::Relay(const Context& context, const Broker& broker, const std::string& name)
    : endpoint_("inproc://relay-" + name),
      node_control_(detail::make_socket(context, zmq::socket_type::router)),
      node_events_(detail::make_socket(context, zmq::socket_type::xpub)),
      broker_control_(detail::make_socket(context, zmq::socket_type::dealer)),
      broker_events_(detail::make_socket(context, zmq::socket_type::xsub)) {
    // With no bound on its queues, the relay loses only what it is told to.
    for (zmq::socket_t* socket : {&node_control_, &node_events_, &broker_control_, &broker_events_}) {
        socket->set(zmq::sockopt::sndhwm, 0);
        socket->set(zmq::sockopt::rcvhwm, 0);
    }
    node_control_.bind(endpoint());
    node_events_.bind(events_endpoint());
    broker_control_.connect(broker.endpoint());
    broker_events_.connect(broker.events_endpoint());
    thread_ = std::thread([this] { run(); });
}

Relay::~Relay() {
    stopping_ = true;
    thread_.join();
}

void Relay::lose(Match match) {
    const std::scoped_lock lock(mutex_);
    loses_ = std::move(match);
}

void Relay::lose_once(Match match) {
    lose([match = std::move(match), spent = false](Frame& frame) mutable {
        if (spent) return false;
        spent = match(frame);
        return spent;
    });
}

void Relay::lose_everything() {
    lose([](Frame&) { return true; });
}

void Relay::change(std::function<void(Frame&)> edit) {
    lose([edit = std::move(edit)](Frame& frame) {
        edit(frame);
        return false;
    });
}

void Relay::heal() { lose({}); }

void Relay::inject(Path path, std::string bytes) {
    const std::scoped_lock lock(mutex_);
    injected_.emplace_back(path, std::move(bytes));
}

std::size_t Relay::count(const Match& match) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count_if(seen_, match);
}

void Relay::run() {
    std::array<zmq::pollitem_t, 4> sockets{{{node_control_.handle(), 0, ZMQ_POLLIN, 0},
                                            {node_events_.handle(), 0, ZMQ_POLLIN, 0},
                                            {broker_control_.handle(), 0, ZMQ_POLLIN, 0},
                                            {broker_events_.handle(), 0, ZMQ_POLLIN, 0}}};
    zmq::message_t part;
    while (!stopping_) {
        zmq_poll(sockets.data(), static_cast<int>(sockets.size()), 5);
        const std::scoped_lock lock(mutex_);
        for (const auto& [path, bytes] : std::exchange(injected_, {})) send(path, bytes);
        while (detail::try_receive(node_events_, part)) detail::try_send(broker_events_, part.to_string_view());
        while (detail::try_receive(node_control_, part)) {
            node_route_ = part.to_string();
            if (detail::try_receive(node_control_, part)) take(Path::to_broker, part.to_string_view());
        }
        while (detail::try_receive(broker_events_, part)) take(Path::broadcast, part.to_string_view());
        while (detail::try_receive(broker_control_, part)) take(Path::to_node, part.to_string_view());
    }
}

void Relay::take(Path path, std::string_view bytes) {
    const std::string_view payload = path == Path::broadcast ? detail::topic::payload(bytes) : bytes;
    Frame frame{.path = path,
                .topic = std::string(bytes.substr(0, bytes.size() - payload.size())),
                .payload = std::string(payload)};
    if (path == Path::to_broker) {
        frame.from_node = detail::decode_node_message(payload);
    } else {
        frame.from_broker = detail::decode_broker_message(payload);
    }
    seen_.push_back(frame);
    if (loses_ && loses_(frame)) {
        ++lost_;
    } else {
        send(path, frame.topic + frame.payload);
    }
}

void Relay::send(Path path, std::string_view bytes) {
    switch (path) {
        case Path::to_broker: detail::try_send(broker_control_, bytes); break;
        case Path::broadcast: detail::try_send(node_events_, bytes); break;
        case Path::to_node:
            if (detail::try_send(node_control_, node_route_, true)) detail::try_send(node_control_, bytes);
            break;
    }
}

}  // namespace wipecast::test
