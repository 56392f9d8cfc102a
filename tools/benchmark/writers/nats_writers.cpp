#include <deque>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

#include "tools/benchmark/nats_connection.hpp"
#include "tools/benchmark/writers/writers.hpp"

namespace wipecast::bench {
namespace {

using boost::asio::ip::tcp;

/// NATS's text protocol on a plain socket. libnats either writes each message alone or waits a millisecond for more,
/// and reads on another thread; all three would slow this peer.
class NatsSocket {
public:
    struct Message {
        std::string reply_to{};
        std::string payload{};
    };

    NatsSocket(boost::asio::io_context& context, const std::string& address, const std::string& subject)
        : socket_(context) {
        const auto port = static_cast<std::uint16_t>(std::stoi(address.substr(address.rfind(':') + 1)));
        socket_.connect({boost::asio::ip::address_v4::loopback(), port});
        socket_.set_option(tcp::no_delay(true));
        out_ = "CONNECT {\"verbose\":false}\r\nSUB " + subject + " 1\r\nPING\r\n";
        flush();
        while (in_.find("PONG\r\n") == std::string::npos) read();
        in_.erase(0, in_.find("PONG\r\n"));
    }

    void publish(std::string_view subject, std::string_view payload) {
        out_.append("PUB ")
            .append(subject)
            .append(" " + std::to_string(payload.size()) + "\r\n")
            .append(payload)
            .append("\r\n");
    }

    void flush() {
        if (!out_.empty()) boost::asio::write(socket_, boost::asio::buffer(out_));
        out_.clear();
    }

    /// Waits for more input.
    void read() {
        in_.erase(0, std::exchange(next_, 0));
        in_.append(buffer_.data(), socket_.read_some(boost::asio::buffer(buffer_)));
    }

    /// False if no whole message has been read.
    bool take(Message& message) {
        for (std::size_t end = 0; (end = in_.find("\r\n", next_)) != std::string::npos; next_ = end + 2) {
            // MSG subject sid [reply-to] size
            const std::string_view line = std::string_view(in_).substr(next_, end - next_);
            if (line.starts_with("-ERR")) throw std::runtime_error("NATS: " + std::string(line));
            if (line == "PING") out_ += "PONG\r\n";
            if (!line.starts_with("MSG ")) continue;
            const std::size_t after_sid = line.find(' ', line.find(' ', 4) + 1);
            const std::size_t before_size = line.rfind(' ');
            const std::size_t size = std::stoul(std::string(line.substr(before_size)));
            if (in_.size() < end + size + 4) return false;
            message.reply_to = before_size > after_sid ? line.substr(after_sid + 1, before_size - after_sid - 1) : "";
            message.payload.assign(in_, end + 2, size);
            next_ = end + size + 4;
            return true;
        }
        return false;
    }

private:
    tcp::socket socket_;
    std::array<char, 16384> buffer_{};
    std::string in_;
    std::size_t next_ = 0;
    std::string out_;
};

/// A JetStream consumer acknowledges the last event that it has read, which covers the rest.
void answer_for_ever(NatsSocket& socket, Tally& tally) {
    while (true) {
        socket.read();
        NatsSocket::Message event;
        while (socket.take(event)) {
            tally.take(event.payload);
            socket.publish(answer_topic(event.payload.front()), "");
        }
        if (!event.reply_to.empty()) socket.publish(event.reply_to, "");
        socket.flush();
    }
}

class NatsWriters : public Writers {
public:
    NatsWriters(const Setup& setup, bool jetstream) {
        for (std::size_t writer = 0; writer < setup.writers; ++writer) {
            writers_.emplace_back(context_, setup.address, answer_topic(letter_of(writer)));
        }
        for (Tally& tally : setup.nodes) {
            NatsSocket& socket =
                nodes_.emplace_back(context_, setup.address, jetstream ? consumer_name(nodes_.size()) : "cube");
            std::thread(answer_for_ever, std::ref(socket), std::ref(tally)).detach();
        }
        if (jetstream) add_consumers(setup.address);
    }

    void write(std::size_t writer, std::string_view key) override {
        NatsSocket& socket = writers_[writer];
        socket.publish("cube", event_of(writer, key));
        socket.flush();
        NatsSocket::Message answer;
        for (std::size_t node = 0; node < nodes_.size(); ++node) {
            while (!socket.take(answer)) socket.read();
        }
    }

private:
    static std::string consumer_name(std::size_t node) { return "node" + std::to_string(node); }

    void add_consumers(const std::string& address) const {
        const NatsConnection connection = connect_to_nats(address);
        const JetStream jetstream = open_jetstream(connection);
        add_stream(jetstream);
        for (std::size_t node = 0; node < nodes_.size(); ++node) {
            const std::string name = consumer_name(node);
            jsConsumerConfig consumer;
            jsConsumerConfig_Init(&consumer);
            consumer.Durable = consumer.DeliverSubject = name.c_str();
            consumer.AckPolicy = js_AckAll;
            expect_ok(js_AddConsumer(nullptr, jetstream.get(), "events", &consumer, nullptr, nullptr));
        }
    }

    boost::asio::io_context context_;
    std::deque<NatsSocket> writers_;
    std::deque<NatsSocket> nodes_;
};

}  // namespace

std::unique_ptr<Writers> make_nats_writers(const Setup& setup, bool jetstream) {
    return std::make_unique<NatsWriters>(setup, jetstream);
}

}  // namespace wipecast::bench
