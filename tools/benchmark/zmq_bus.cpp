#include <stdexcept>
#include <thread>
#include <vector>

#include "tools/benchmark/bus.hpp"
#include "tools/benchmark/zmq_socket.hpp"

namespace wipecast::bench {

namespace {

constexpr std::string_view event_topic{"cube\0", 5};

class ZmqBus : public Bus {
public:
    explicit ZmqBus(const Setup& setup) : setup_(setup), sender_(connect_sender()) {
        for (Tally& tally : setup.nodes) threads_.emplace_back([this, &tally] { listen(tally); });
        await_subscriptions();
    }
    ~ZmqBus() override { context_.shutdown(); }
    ZmqBus(const ZmqBus&) = delete;
    ZmqBus& operator=(const ZmqBus&) = delete;
    ZmqBus(ZmqBus&&) = delete;
    ZmqBus& operator=(ZmqBus&&) = delete;

    void send(std::string_view key) override {
        frame_.resize(event_topic.size() + 1);
        frame_.append(key);
        sender_.send(zmq::buffer(frame_));
    }

private:
    zmq::socket_t connect_sender() {
        zmq::socket_t socket = unbounded_socket(context_, zmq::socket_type::pub);
        socket.connect(setup_.address);
        return socket;
    }

    zmq::socket_t connect_receiver() {
        zmq::socket_t socket = unbounded_socket(context_, zmq::socket_type::sub);
        socket.set(zmq::sockopt::subscribe, event_topic);
        socket.connect(setup_.second_address);
        return socket;
    }

    /// ZeroMQ does not say when a subscription is in force, so send bare topics until one makes the whole trip.
    void await_subscriptions() {
        for (int tries = 0; tries < 1000; ++tries) {
            sender_.send(zmq::buffer(event_topic));
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
            if (listening_ == setup_.nodes.size()) return;
        }
        context_.shutdown();
        throw std::runtime_error("the subscribers did not reach zmq_proxy");
    }

    void listen(Tally& tally) {
        try {
            zmq::socket_t events = connect_receiver();
            zmq::message_t frame;
            for (bool first = true; events.recv(frame); first = false) {
                if (first) ++listening_;
                if (frame.size() > event_topic.size()) tally.take(frame.to_string_view());
            }
        } catch (const zmq::error_t& error) {
            if (error.num() != ETERM) throw;
        }
    }

    Setup setup_;
    zmq::context_t context_;
    zmq::socket_t sender_;
    std::string frame_ = std::string(event_topic) + update_mark;
    std::atomic<std::size_t> listening_ = 0;
    std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<Bus> make_zmq(const Setup& setup) { return std::make_unique<ZmqBus>(setup); }

void serve_zmq_proxy(const std::string& front, const std::string& back) {
    zmq::context_t context;
    zmq::socket_t publishers = unbounded_socket(context, zmq::socket_type::xsub);
    zmq::socket_t subscribers = unbounded_socket(context, zmq::socket_type::xpub);
    publishers.bind(front);
    subscribers.bind(back);
    zmq::proxy(publishers, subscribers);
}

}  // namespace wipecast::bench
