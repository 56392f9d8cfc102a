#include <deque>
#include <thread>
#include <vector>

#include "tools/benchmark/bus.hpp"
#include "tools/benchmark/redis_connection.hpp"

namespace wipecast::bench {

namespace {

/// A consumer group of one, which acknowledges each batch in the same write as it asks for the next.
class StreamReader {
public:
    StreamReader(const std::string& address, std::string group, Tally& tally)
        : connection_(address), group_(std::move(group)) {
        connection_.call({"XGROUP", "CREATE", "cube", group_, "0", "MKSTREAM"});
        thread_ = std::jthread([this, &tally] { read(tally); });
    }
    ~StreamReader() { connection_.interrupt(); }
    StreamReader(const StreamReader&) = delete;
    StreamReader& operator=(const StreamReader&) = delete;
    StreamReader(StreamReader&&) = delete;
    StreamReader& operator=(StreamReader&&) = delete;

private:
    void read(Tally& tally) {
        for (bool acked = false;; acked = true) {
            connection_.append(
                {"XREADGROUP", "GROUP", group_, "node", "COUNT", "4096", "BLOCK", "0", "STREAMS", "cube", ">"});
            connection_.flush();
            if (acked && !connection_.receive()) return;
            const RedisConnection::Reply streams = connection_.receive();
            if (!streams) return;
            const redisReply& entries = *streams->element[0]->element[1];
            std::vector<std::string_view> ack{"XACK", "cube", group_};
            for (const redisReply* entry : std::span(entries.element, entries.elements)) {
                tally.take(text_of(entry->element[1]->element[1]));
                ack.push_back(text_of(entry->element[0]));
            }
            connection_.append(ack);
        }
    }

    RedisConnection connection_;
    std::string group_;
    std::jthread thread_;
};

class RedisStreamsBus : public Bus {
public:
    explicit RedisStreamsBus(const Setup& setup) : sender_(RedisConnection::without_replies(setup.address)) {
        for (Tally& tally : setup.nodes) nodes_.emplace_back(setup.address, std::to_string(nodes_.size()), tally);
    }

    void send(std::string_view key) override {
        sender_.append({"XADD", "cube", "*", {&update_mark, 1}, key});
        sender_.flush_if_large();
    }

    void flush() override { sender_.flush(); }

private:
    RedisConnection sender_;
    std::deque<StreamReader> nodes_;
};

}  // namespace

std::unique_ptr<Bus> make_redis_streams(const Setup& setup) { return std::make_unique<RedisStreamsBus>(setup); }

}  // namespace wipecast::bench
