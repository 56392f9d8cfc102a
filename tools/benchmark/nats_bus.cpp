#include <deque>

#include "tools/benchmark/bus.hpp"
#include "tools/benchmark/nats_connection.hpp"

namespace wipecast::bench {

namespace {

class NatsBus : public Bus {
public:
    explicit NatsBus(const Setup& setup) : setup_(setup), sender_(connect_to_nats(setup.address)) {
        natsSubscription* made = nullptr;
        for (Tally& tally : setup.nodes) {
            Subscriber& node = nodes_.emplace_back();
            node.tally = &tally;
            node.setup = &setup_;
            node.connection = connect_to_nats(setup.address);
            expect_ok(natsConnection_Subscribe(&made, node.connection.get(), "cube", on_message, &node));
            node.subscription.reset(made);
            expect_ok(natsSubscription_SetPendingLimits(made, -1, -1));
            expect_ok(natsConnection_Flush(node.connection.get()));
        }
        expect_ok(natsConnection_Flush(sender_.get()));
    }

    void send(std::string_view key) override {
        if (setup_.packed > 1) message_.push_back(static_cast<char>(key.size()));
        message_.push_back(update_mark);
        message_.append(key);
        if (++events_ == setup_.packed) publish();
    }

    /// The client's own thread writes out its buffer.
    void flush() override {
        if (events_ > 0) publish();
    }

private:
    struct Subscriber {
        Tally* tally = nullptr;
        const Setup* setup = nullptr;
        NatsConnection connection{};
        NatsSubscription subscription{};
    };

    void publish() {
        expect_ok(natsConnection_Publish(sender_.get(), "cube", message_.data(), static_cast<int>(message_.size())));
        message_.clear();
        events_ = 0;
    }

    static void on_message(natsConnection* /*connection*/, natsSubscription* /*subscription*/, natsMsg* message,
                           void* closure) {
        const auto& node = *static_cast<const Subscriber*>(closure);
        std::string_view rest = payload_of(message);
        if (node.setup->packed == 1) {
            node.tally->take(rest);
        } else {
            while (!rest.empty()) {
                const auto size = std::size_t{static_cast<unsigned char>(rest.front())};
                node.tally->take(rest.substr(2, size));
                rest.remove_prefix(2 + size);
            }
        }
        natsMsg_Destroy(message);
    }

    Setup setup_;
    NatsConnection sender_;
    std::deque<Subscriber> nodes_;
    std::string message_;
    std::size_t events_ = 0;
};

}  // namespace

std::unique_ptr<Bus> make_nats(const Setup& setup) { return std::make_unique<NatsBus>(setup); }

}  // namespace wipecast::bench
