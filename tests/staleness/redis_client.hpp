#pragma once

#include <hiredis/hiredis.h>

#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include "tests/staleness/journal.hpp"

namespace wipecast::staleness {

struct Freer {
    void operator()(redisContext* connection) const { redisFree(connection); }
    void operator()(redisReply* reply) const { freeReplyObject(reply); }
};
using Connection = std::unique_ptr<redisContext, Freer>;
using Reply = std::unique_ptr<redisReply, Freer>;

/// The same as ZeroMQ's, which Wipecast uses.
inline constexpr std::chrono::milliseconds redial_pause{100};

/// Null if it fails. `timeout` also bounds each later read and write.
inline Connection dial(const std::string& endpoint, std::chrono::milliseconds timeout) {
    const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
    const int port = std::stoi(endpoint.substr(endpoint.rfind(':') + 1));
    Connection connection(redisConnectWithTimeout("127.0.0.1", port, limit));
    if (!connection || connection->err != 0 || redisSetTimeout(connection.get(), limit) != REDIS_OK) return nullptr;
    return connection;
}

/// Connects at first use, and again after a failure.
class Publisher {
public:
    Publisher(std::string endpoint, std::chrono::milliseconds timeout)
        : endpoint_(std::move(endpoint)), timeout_(timeout) {}

    /// True if the server answered.
    bool publish(Key key) {
        if (!connection_) connection_ = dial(endpoint_, timeout_);
        if (!connection_) return false;
        const Reply reply(static_cast<redisReply*>(redisCommand(connection_.get(), "PUBLISH item %d", key)));
        if (reply && reply->type == REDIS_REPLY_INTEGER) return true;
        connection_.reset();
        return false;
    }

private:
    std::string endpoint_;
    std::chrono::milliseconds timeout_;
    Connection connection_;
};

}  // namespace wipecast::staleness
