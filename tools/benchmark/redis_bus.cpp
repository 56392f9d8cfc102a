#include <deque>
#include <thread>

#include "tools/benchmark/bus.hpp"
#include "tools/benchmark/redis_connection.hpp"

namespace wipecast::bench {

namespace {

class RedisSubscriber {
public:
    RedisSubscriber(const Setup& setup, Tally& tally) : events_(setup.address) {
        events_.call({"SUBSCRIBE", "cube"});
        thread_ = std::jthread([this, &tally] {
            while (const RedisConnection::Reply message = events_.receive()) {
                tally.take(text_of(message->element[2]));
            }
        });
    }
    ~RedisSubscriber() { events_.interrupt(); }
    RedisSubscriber(const RedisSubscriber&) = delete;
    RedisSubscriber& operator=(const RedisSubscriber&) = delete;
    RedisSubscriber(RedisSubscriber&&) = delete;
    RedisSubscriber& operator=(RedisSubscriber&&) = delete;

private:
    RedisConnection events_;
    std::jthread thread_;
};

class RedisBus : public Bus {
public:
    explicit RedisBus(const Setup& setup) : sender_(RedisConnection::without_replies(setup.address)) {
        for (Tally& tally : setup.nodes) nodes_.emplace_back(setup, tally);
    }

    void send(std::string_view key) override {
        payload_.assign(1, update_mark).append(key);
        sender_.append({"PUBLISH", "cube", payload_});
        sender_.flush_if_large();
    }

    void flush() override { sender_.flush(); }

private:
    RedisConnection sender_;
    std::deque<RedisSubscriber> nodes_;
    std::string payload_;
};

}  // namespace

std::unique_ptr<Bus> make_redis(const Setup& setup) { return std::make_unique<RedisBus>(setup); }

}  // namespace wipecast::bench
