#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "tools/benchmark/trials.hpp"

namespace wipecast::bench {

/// Writers and nodes, each with connections of its own. Every member throws std::runtime_error on a fault.
/// A peer's threads run until the process ends, so it must never be destroyed.
class Writers {
public:
    Writers() = default;
    virtual ~Writers() = default;
    Writers(const Writers&) = delete;
    Writers& operator=(const Writers&) = delete;
    Writers(Writers&&) = delete;
    Writers& operator=(Writers&&) = delete;

    /// Sends one event, and waits until every node has confirmed it. Each writer has a thread of its own.
    virtual void write(std::size_t writer, std::string_view key) = 0;
    /// Throws unless every node has had what was `sent`.
    virtual void check(std::span<const Tally> nodes, std::span<const Tally> sent);
};

/// A peer's event is a letter that names its writer, then the action and the key. Each node answers on a topic of that
/// writer's, and sends the answers to all that it has read in one write.
[[nodiscard]] inline char letter_of(std::size_t writer) { return static_cast<char>('A' + writer); }
[[nodiscard]] inline std::string event_of(std::size_t writer, std::string_view key) {
    return std::string{letter_of(writer), update_mark}.append(key);
}
[[nodiscard]] inline std::string answer_topic(char letter) { return std::string("done") + letter; }

[[nodiscard]] std::unique_ptr<Writers> make_wipecast_writers(const Setup& setup);
[[nodiscard]] std::unique_ptr<Writers> make_zmq_writers(const Setup& setup);
[[nodiscard]] std::unique_ptr<Writers> make_nats_writers(const Setup& setup, bool jetstream);
[[nodiscard]] std::unique_ptr<Writers> make_redis_writers(const Setup& setup, bool streams);

/// With a `rate`, writes are due that many times a second, and each is timed from then. With 0, each writer sends its
/// next event as soon as the last is confirmed.
[[nodiscard]] Figures measure_writers(Writers& writers, const Setup& setup, std::size_t rate, Seconds length);

}  // namespace wipecast::bench
