#pragma once

#include <functional>
#include <utility>

#include "broker/core/broker_core.hpp"
#include "lib/wire/codec.hpp"
#include "node/core/node_core.hpp"

namespace wipecast::detail {

/// A node's core and a broker's, joined by a control channel that loses nothing and takes no time. No broadcast
/// arrives.
struct CorePair {
    explicit CorePair(BrokerSettings settings = {}, RecoveredLog log = {.history = 1}, bool durable = false)
        : broker((settings.run = 1, std::move(settings)), std::move(log), now),
          node({.identity = {.id = 1, .name = "node", .durable = durable}, .secret = 1}, effects, now) {
        effects.dial = false;
        node.on_link(true, now);
        exchange();
    }

    /// Until neither has more to say.
    void exchange() {
        for (node.advance(now); !effects.messages.empty(); node.advance(now)) {
            for (NodeMessage& message : std::exchange(effects.messages, {})) {
                if (on_sent) on_sent(message);
                broker.on_message(peer, std::move(message), now);
            }
            hear_broker();
        }
    }

    void hear_broker() {
        while (!broker.effects().appends.empty()) {
            broker.on_committed(std::exchange(broker.effects().appends, {}).back().position, now);
        }
        broker.on_durables_stored(broker.effects().durables_version);
        for (const Addressed& reply : std::exchange(broker.effects().replies, {})) {
            std::string frame;
            encode(reply.message, frame);
            node.on_control_frame(frame, now);
        }
    }

    void pass(Duration time) {
        now += time;
        broker.on_deadline(now);
        hear_broker();
        exchange();
    }

    Instant now = long_ago + std::chrono::hours(1);
    Peer peer;
    std::function<void(const NodeMessage&)> on_sent;
    BrokerCore broker;
    NodeEffects effects;
    NodeCore node;
};

}  // namespace wipecast::detail
