#pragma once

#include <sys/socket.h>

#include <array>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <hiredis/hiredis.h>

namespace wipecast::bench {

class RedisConnection {
public:
    using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

    explicit RedisConnection(const std::string& address)
        : context_(redisConnect("127.0.0.1", std::stoi(address.substr(address.rfind(':') + 1))), redisFree) {
        if (!context_ || context_->err != 0) throw std::runtime_error("cannot reach Redis at " + address);
    }

    static RedisConnection without_replies(const std::string& address) {
        RedisConnection connection(address);
        connection.append({"CLIENT", "REPLY", "OFF"});
        connection.flush();
        return connection;
    }

    /// Adds a command to the pipeline.
    void append(std::span<const std::string_view> words) {
        // hiredis formats with printf, which would make it the bottleneck.
        text_ += '*' + std::to_string(words.size()) + "\r\n";
        for (const std::string_view word : words) {
            text_.append(1, '$').append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
        }
    }
    void append(std::initializer_list<std::string_view> words) { append({words.begin(), words.size()}); }

    void flush_if_large() {
        if (text_.size() >= (std::size_t{64} << 10)) flush();
    }

    void flush() {
        redisAppendFormattedCommand(context_.get(), text_.data(), text_.size());
        text_.clear();
        for (int done = 0; done == 0;) {
            if (redisBufferWrite(context_.get(), &done) != REDIS_OK) throw std::runtime_error("Redis went away");
        }
    }

    /// Null once the connection has ended.
    Reply receive() {
        void* received = nullptr;
        redisGetReply(context_.get(), &received);
        Reply reply(static_cast<redisReply*>(received), freeReplyObject);
        if (reply && reply->type == REDIS_REPLY_ERROR) throw std::runtime_error(std::string("Redis: ") + reply->str);
        return reply;
    }

    /// The next reply if it has been read already; null otherwise.
    Reply receive_buffered() {
        void* received = nullptr;
        redisGetReplyFromReader(context_.get(), &received);
        return {static_cast<redisReply*>(received), freeReplyObject};
    }

    Reply call(std::initializer_list<std::string_view> words) {
        append(words);
        flush();
        return receive();
    }

    /// Ends another thread's `receive`.
    void interrupt() { shutdown(context_->fd, SHUT_RD); }

private:
    std::unique_ptr<redisContext, decltype(&redisFree)> context_;
    std::string text_;
};

inline std::string_view text_of(const redisReply* reply) { return {reply->str, reply->len}; }

}  // namespace wipecast::bench
