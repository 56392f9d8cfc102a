#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <zmq.hpp>

#include <wipecast/options.hpp>

#include "lib/wire/codec.hpp"

namespace wipecast::test {

/// A client with none of our library's checks or manners. A wait that runs out throws std::runtime_error.
class RawPeer {
public:
    using Body = decltype(detail::NodeMessage::body);

    /// Takes the address, the keys and the context from `options`.
    explicit RawPeer(const Options& options);

    /// Asks for a session as the node with this secret. Returns why it was rejected, or nothing.
    std::string hello(detail::Secret secret, const std::string& name = "raw");
    /// The first request of a session.
    detail::Subscribed subscribe(const std::string& entity);
    void send(Body body);
    void send_bytes(std::string_view frame);
    [[nodiscard]] detail::BrokerMessage receive();
    /// Skips messages of other types.
    template <typename Wanted>
    Wanted await() {
        while (true) {
            detail::BrokerMessage message = receive();
            if (auto* wanted = std::get_if<Wanted>(&message.body)) return std::move(*wanted);
        }
    }

    /// Subscribes to every topic of the events channel.
    void open_events(const std::string& endpoint);
    /// The bytes of all that has come on each channel.
    [[nodiscard]] const std::string& broadcasts();
    [[nodiscard]] const std::string& replies() const { return replies_; }

    detail::NodeMessage header;  ///< For what `send` sends.

private:
    [[nodiscard]] zmq::socket_t open(zmq::socket_type type, const std::string& endpoint) const;

    Options options_;
    Context context_;
    zmq::socket_t control_;
    zmq::socket_t events_;
    std::uint64_t attempts_ = 0;
    std::string broadcasts_;
    std::string replies_;
};

/// One update, packed without a check of its limits.
[[nodiscard]] detail::Chunk raw_update(std::uint64_t id, const std::string& entity, std::string_view key);

}  // namespace wipecast::test
