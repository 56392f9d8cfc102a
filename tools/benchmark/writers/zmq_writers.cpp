#include <stdexcept>
#include <thread>
#include <vector>

#include "tools/benchmark/writers/writers.hpp"
#include "tools/benchmark/zmq_socket.hpp"

namespace wipecast::bench {
namespace {

constexpr std::string_view writes_topic = "cube";

/// A way into the proxy, and one out of it.
struct ZmqEnds {
    ZmqEnds(zmq::context_t& context, const Setup& setup, std::string_view topic)
        : out(unbounded_socket(context, zmq::socket_type::pub)), in(unbounded_socket(context, zmq::socket_type::sub)) {
        out.connect(setup.address);
        in.set(zmq::sockopt::subscribe, topic);
        in.connect(setup.second_address);
    }
    zmq::socket_t out;
    zmq::socket_t in;
};

/// The network thread writes whatever has gathered at once.
void answer_through_proxy(ZmqEnds ends, Tally& tally) {
    for (zmq::message_t frame; ends.in.recv(frame);) {
        const std::string_view event = frame.to_string_view().substr(writes_topic.size());
        if (event.size() > 2) tally.take(event);
        ends.out.send(zmq::buffer(answer_topic(event.front())));
    }
}

class ZmqWriters : public Writers {
public:
    explicit ZmqWriters(const Setup& setup) : nodes_(setup.nodes.size()) {
        for (std::size_t writer = 0; writer < setup.writers; ++writer) {
            writers_.emplace_back(context_, setup, answer_topic(letter_of(writer)));
        }
        for (Tally& tally : setup.nodes) {
            std::thread(answer_through_proxy, ZmqEnds(context_, setup, writes_topic), std::ref(tally)).detach();
        }
        for (std::size_t writer = 0; writer < setup.writers; ++writer) await_subscriptions(writer);
    }

    void write(std::size_t writer, std::string_view key) override {
        send(writer, key);
        zmq::message_t answer;
        for (std::size_t node = 0; node < nodes_; ++node) {
            if (!writers_[writer].in.recv(answer)) throw std::runtime_error("an answer through zmq_proxy was lost");
        }
    }

private:
    void send(std::size_t writer, std::string_view key) {
        writers_[writer].out.send(zmq::buffer(std::string(writes_topic) + event_of(writer, key)));
    }

    /// ZeroMQ does not say when a subscription is in force, so send empty keys until one makes the whole trip.
    void await_subscriptions(std::size_t writer) {
        zmq::socket_t& in = writers_[writer].in;
        in.set(zmq::sockopt::rcvtimeo, 50);
        for (int tries = 0; tries < 500; ++tries) {
            send(writer, "");
            std::size_t answers = 0;
            for (zmq::message_t answer; in.recv(answer);) ++answers;
            if (answers != nodes_) continue;
            in.set(zmq::sockopt::rcvtimeo, 30'000);
            return;
        }
        throw std::runtime_error("the subscribers did not reach zmq_proxy");
    }

    std::size_t nodes_;
    zmq::context_t context_;
    std::vector<ZmqEnds> writers_;
};

}  // namespace

std::unique_ptr<Writers> make_zmq_writers(const Setup& setup) { return std::make_unique<ZmqWriters>(setup); }

}  // namespace wipecast::bench
