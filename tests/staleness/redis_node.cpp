// One Redis node of the staleness check: a local cache, invalidated over Pub/Sub with every usual precaution.

#include <hiredis/hiredis.h>
#include <poll.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>

#include "tests/staleness/redis_client.hpp"
#include "tests/staleness/workload.hpp"

namespace wipecast::staleness {
namespace {

bool send_ping(redisContext& connection) {
    int done = 0;
    return redisAppendCommand(&connection, "PING") == REDIS_OK && redisBufferWrite(&connection, &done) == REDIS_OK;
}

/// Holds nothing while there is no subscription, and stores no load that an invalidation overlapped.
class LocalCache {
public:
    Value get(Key key, const std::function<Value()>& load) {
        std::unique_lock lock(mutex_);
        Slot& slot = slots_[key];
        if (slot.value) return *slot.value;
        const std::uint64_t evictions_before = slot.evictions;
        lock.unlock();
        const Value value = load();
        lock.lock();
        if (subscribed_ && slot.evictions == evictions_before) slot.value = value;
        return value;
    }

    void evict(Key key) {
        const std::lock_guard lock(mutex_);
        slots_[key].evict();
    }

    void set_subscribed(bool subscribed) {
        const std::lock_guard lock(mutex_);
        subscribed_ = subscribed;
        for (auto& [key, slot] : slots_) slot.evict();
    }

private:
    struct Slot {
        void evict() {
            value.reset();
            ++evictions;
        }
        std::optional<Value> value;
        std::uint64_t evictions = 0;
    };

    std::mutex mutex_;
    std::unordered_map<Key, Slot> slots_;
    bool subscribed_ = false;
};

class RedisNode : public CachingNode {
public:
    explicit RedisNode(NodeSetup setup)
        : setup_(std::move(setup)),
          ping_interval_(setup_.setting),
          subscriber_([this](const std::stop_token& stop) { keep_subscribed(stop); }),
          publisher_([this](const std::stop_token& stop) { keep_publishing(stop); }) {}

    Value get(Key key, const std::function<Value()>& load) override { return cache_.get(key, load); }

    void announce(Write write) override {
        cache_.evict(write.key);
        const std::lock_guard lock(mutex_);
        outbox_.push_back(write);
        changed_.notify_one();
    }

private:
    void keep_subscribed(const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(redial_pause)) {
            const Connection connection = dial(setup_.events, ping_interval_);
            if (!connection) continue;
            const Reply reply(static_cast<redisReply*>(redisCommand(connection.get(), "SUBSCRIBE item")));
            if (!reply || reply->type != REDIS_REPLY_ARRAY) continue;
            cache_.set_subscribed(true);
            listen(*connection, stop);
            cache_.set_subscribed(false);
        }
    }

    /// Returns when the connection fails, or a ping is still unanswered when the next is due.
    void listen(redisContext& connection, const std::stop_token& stop) {
        Clock::time_point next_ping = Clock::now() + ping_interval_;
        bool answered = true;
        while (!stop.stop_requested() && apply_replies(connection, answered)) {
            const auto wait = std::chrono::ceil<std::chrono::milliseconds>(next_ping - Clock::now());
            pollfd readable{connection.fd, POLLIN, 0};
            if (wait.count() <= 0) {
                if (!std::exchange(answered, false) || !send_ping(connection)) return;
                next_ping = Clock::now() + ping_interval_;
            } else if (::poll(&readable, 1, static_cast<int>(wait.count())) > 0) {
                if (redisBufferRead(&connection) != REDIS_OK) return;
            }
        }
    }

    /// Takes all the replies that have been read. False if one is malformed.
    bool apply_replies(redisContext& connection, bool& answered) {
        void* next = nullptr;
        while (redisGetReplyFromReader(&connection, &next) == REDIS_OK) {
            const Reply reply(static_cast<redisReply*>(next));
            if (!reply) return true;
            if (reply->type != REDIS_REPLY_ARRAY) return false;
            const std::string_view kind = reply->element[0]->str;
            if (kind == "pong") answered = true;
            if (kind == "message") cache_.evict(static_cast<Key>(std::stoi(reply->element[2]->str)));
        }
        return false;
    }

    void keep_publishing(const std::stop_token& stop) {
        Publisher publisher(setup_.requests, ping_interval_);
        while (const std::optional<Write> write = take_from_outbox(stop)) {
            while (!publisher.publish(write->key)) {
                if (stop.stop_requested()) return;
                std::this_thread::sleep_for(redial_pause);
            }
            // Pub/Sub has no later confirmation than this reply.
            setup_.report(*write, Entry::Kind::accepted);
            setup_.report(*write, Entry::Kind::settled);
        }
    }

    std::optional<Write> take_from_outbox(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        if (!changed_.wait(lock, stop, [&] { return !outbox_.empty(); })) return std::nullopt;
        const Write write = outbox_.front();
        outbox_.pop_front();
        return write;
    }

    NodeSetup setup_;
    std::chrono::milliseconds ping_interval_;
    LocalCache cache_;
    std::mutex mutex_;  ///< Guards `outbox_`.
    std::condition_variable_any changed_;
    std::deque<Write> outbox_;
    std::jthread subscriber_;
    std::jthread publisher_;
};

}  // namespace
}  // namespace wipecast::staleness

int main(int argc, char** argv) {
    using namespace wipecast::staleness;
    std::signal(SIGPIPE, SIG_IGN);
    return run_workload(argc, argv, [](const NodeSetup& setup) { return std::make_unique<RedisNode>(setup); });
}
