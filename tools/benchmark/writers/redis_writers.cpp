#include <thread>
#include <vector>

#include "tools/benchmark/redis_connection.hpp"
#include "tools/benchmark/writers/writers.hpp"

namespace wipecast::bench {
namespace {

void answer(RedisConnection& out, std::string_view event, Tally& tally) {
    tally.take(event);
    out.append({"PUBLISH", answer_topic(event.front()), ""});
}

void answer_channel(RedisConnection in, RedisConnection out, Tally& tally) {
    while (RedisConnection::Reply message = in.receive()) {
        for (; message; message = in.receive_buffered()) answer(out, text_of(message->element[2]), tally);
        out.flush();
    }
}

/// Answers and acknowledges each batch in the same write as it asks for the next.
void answer_stream(RedisConnection connection, const std::string& group, Tally& tally) {
    while (true) {
        connection.append(
            {"XREADGROUP", "GROUP", group, "node", "COUNT", "4096", "BLOCK", "0", "STREAMS", "cube", ">"});
        connection.flush();
        const RedisConnection::Reply streams = connection.receive();
        if (!streams) return;
        const redisReply& entries = *streams->element[0]->element[1];
        std::vector<std::string_view> ack{"XACK", "cube", group};
        for (const redisReply* entry : std::span(entries.element, entries.elements)) {
            connection.append({"CLIENT", "REPLY", "SKIP"});
            answer(connection, text_of(entry->element[1]->element[1]), tally);
            ack.push_back(text_of(entry->element[0]));
        }
        connection.append({"CLIENT", "REPLY", "SKIP"});
        connection.append(ack);
    }
}

class RedisWriters : public Writers {
public:
    RedisWriters(const Setup& setup, bool streams) : nodes_(setup.nodes.size()), streams_(streams) {
        for (std::size_t writer = 0; writer < setup.writers; ++writer) {
            out_.push_back(RedisConnection::without_replies(setup.address));
            in_.emplace_back(setup.address).call({"SUBSCRIBE", answer_topic(letter_of(writer))});
        }
        for (std::size_t node = 0; node < nodes_; ++node) {
            RedisConnection in(setup.address);
            const auto tally = std::ref(setup.nodes[node]);
            streams ? in.call({"XGROUP", "CREATE", "cube", std::to_string(node), "0", "MKSTREAM"})
                    : in.call({"SUBSCRIBE", "cube"});
            RedisConnection out = RedisConnection::without_replies(setup.address);
            (streams ? std::thread(answer_stream, std::move(in), std::to_string(node), tally)
                     : std::thread(answer_channel, std::move(in), std::move(out), tally))
                .detach();
        }
    }

    void write(std::size_t writer, std::string_view key) override {
        const std::string event = event_of(writer, key);
        streams_ ? out_[writer].append({"XADD", "cube", "*", "e", event})
                 : out_[writer].append({"PUBLISH", "cube", event});
        out_[writer].flush();
        for (std::size_t node = 0; node < nodes_; ++node) {
            if (!in_[writer].receive()) throw std::runtime_error("Redis went away");
        }
    }

private:
    std::size_t nodes_;
    bool streams_;
    std::vector<RedisConnection> out_;
    std::vector<RedisConnection> in_;
};

}  // namespace

std::unique_ptr<Writers> make_redis_writers(const Setup& setup, bool streams) {
    return std::make_unique<RedisWriters>(setup, streams);
}

}  // namespace wipecast::bench
