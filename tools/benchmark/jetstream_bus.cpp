#include <deque>

#include "tools/benchmark/bus.hpp"
#include "tools/benchmark/nats_connection.hpp"

namespace wipecast::bench {

namespace {

/// A file stream, asynchronous publishes, and a durable consumer for each node that acknowledges cumulatively.
class JetStreamBus : public Bus {
public:
    explicit JetStreamBus(const Setup& setup)
        : connection_(connect_to_nats(setup.address)), sender_(open_jetstream(connection_)) {
        add_stream(sender_);
        for (Tally& tally : setup.nodes) add_consumer(setup.address, tally);
    }

    void send(std::string_view key) override {
        payload_.assign(1, update_mark).append(key);
        expect_ok(js_PublishAsync(sender_.get(), "cube", payload_.data(), static_cast<int>(payload_.size()), nullptr));
    }

    void finish() override { expect_ok(js_PublishAsyncComplete(sender_.get(), nullptr)); }

private:
    struct Consumer {
        NatsConnection connection{};
        JetStream context{};
        NatsSubscription subscription{};
    };

    void add_consumer(const std::string& address, Tally& tally) {
        const std::string name = "node" + std::to_string(nodes_.size());
        Consumer& node = nodes_.emplace_back();
        node.connection = connect_to_nats(address);
        node.context = open_jetstream(node.connection);
        jsSubOptions options;
        jsSubOptions_Init(&options);
        options.ManualAck = true;
        options.Config.Durable = name.c_str();
        options.Config.AckPolicy = js_AckAll;
        options.Config.MaxAckPending = 1 << 22;
        natsSubscription* made = nullptr;
        expect_ok(js_Subscribe(&made, node.context.get(), "cube", on_delivery, &tally, nullptr, &options, nullptr));
        node.subscription.reset(made);
        expect_ok(natsSubscription_SetPendingLimits(made, -1, -1));
    }

    static void on_delivery(natsConnection* /*connection*/, natsSubscription* /*subscription*/, natsMsg* message,
                            void* closure) {
        Tally& tally = *static_cast<Tally*>(closure);
        tally.take(payload_of(message));
        if (tally.count() % 256 == 0) natsMsg_Ack(message, nullptr);
        natsMsg_Destroy(message);
    }

    NatsConnection connection_;
    JetStream sender_;
    std::deque<Consumer> nodes_;
    std::string payload_;
};

}  // namespace

std::unique_ptr<Bus> make_jetstream(const Setup& setup) { return std::make_unique<JetStreamBus>(setup); }

}  // namespace wipecast::bench
