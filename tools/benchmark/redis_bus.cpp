#include <deque>
#include <optional>
#include <thread>

#include "tools/benchmark/bus.hpp"
#include "tools/benchmark/redis_connection.hpp"

namespace wipecast::bench {

namespace {

class RedisSubscriber {
public:
    RedisSubscriber(const Setup& setup, Tally& tally) : events_(setup.address) {
        if (setup.replies) answers_ = RedisConnection::without_replies(setup.address);
        events_.call({"SUBSCRIBE", "cube"});
        thread_ = std::jthread([this, &tally] {
            while (const RedisConnection::Reply message = events_.receive()) {
                tally.take(text_of(message->element[2]));
                if (!answers_) continue;
                answers_->append({"PUBLISH", "done", ""});
                answers_->flush();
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
    std::optional<RedisConnection> answers_;
    std::jthread thread_;
};

class RedisBus : public Bus {
public:
    explicit RedisBus(const Setup& setup)
        : sender_(RedisConnection::without_replies(setup.address)), replies_(setup.address) {
        replies_.call({"SUBSCRIBE", "done"});
        for (Tally& tally : setup.nodes) nodes_.emplace_back(setup, tally);
    }

    void send(std::string_view key) override {
        payload_.assign(1, update_mark).append(key);
        sender_.append({"PUBLISH", "cube", payload_});
        sender_.flush_if_large();
    }

    void flush() override { sender_.flush(); }

    void round_trip(std::string_view key) override {
        send(key);
        flush();
        for (std::size_t replies = 0; replies < nodes_.size(); ++replies) {
            if (!replies_.receive()) throw std::runtime_error("Redis went away");
        }
    }

private:
    RedisConnection sender_;
    RedisConnection replies_;
    std::deque<RedisSubscriber> nodes_;
    std::string payload_;
};

}  // namespace

std::unique_ptr<Bus> make_redis(const Setup& setup) { return std::make_unique<RedisBus>(setup); }

}  // namespace wipecast::bench
