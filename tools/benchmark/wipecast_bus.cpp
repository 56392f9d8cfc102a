#include <unistd.h>

#include <chrono>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <vector>

#include <wipecast/wipecast.hpp>

#include "tools/benchmark/cached_nodes.hpp"

namespace wipecast::bench {

namespace {

class WipecastBus : public Bus {
public:
    explicit WipecastBus(const Setup& setup) : options_(options_of(setup)), sender_(options_), latest_(setup.entities) {
        for (std::size_t index = 0; index < setup.entities; ++index) {
            entities_.push_back(index == 0 ? "cube" : "cube" + std::to_string(index));
        }
        for (Tally& tally : setup.nodes) add_node(tally);
        for (const std::unique_ptr<Broadcaster>& node : nodes_) {
            if (!node->wait_fresh(receipt_timeout)) throw std::runtime_error("a node did not become fresh");
        }
        // A broker settles nothing in its first lease.
        expect_settled(sender_.announce("warm-up", Action::update, ""), 0);
        resets_ = lapses_ = 0;
    }

    void send(std::string_view key) override {
        latest_[next_] = sender_.announce(entities_[next_], Action::update, key);
        if (++next_ == entities_.size()) next_ = 0;
    }

    void round_trip(std::string_view key) override {
        expect_settled(sender_.announce(entities_.front(), Action::update, key), nodes_.size());
    }

    /// An entity's events settle in order, so its last receipt speaks for all.
    void finish() override {
        for (const Ticket& ticket : latest_) expect_settled(ticket, nodes_.size());
    }

    Figures extra_figures() override {
        return {{"retransmissions", static_cast<double>(sender_.status().broker.counters.retransmissions)}};
    }

    void check() override {
        if (resets_ > 0) throw std::runtime_error("a healthy node was reset");
        if (lapses_ > 0) throw std::runtime_error("a healthy node went unfresh");
    }

private:
    static Options options_of(const Setup& setup) {
        return {.broker = setup.address,
                .name = "node",
                .secret_key = setup.keys.empty() ? "" : read_secret_key(setup.keys + "/node.key"),
                .broker_key = setup.keys.empty() ? "" : read_public_key(setup.keys + "/broker.pub"),
                .context = Context(),
                .when_full = WhenFull::wait};
    }

    void add_node(Tally& tally) {
        Options options = options_;
        options.on_freshness = [this](const Freshness& change) { lapses_ += change.fresh ? 0 : 1; };
        nodes_.push_back(std::make_unique<Broadcaster>(options));
        subscriptions_.push_back(nodes_.back()->watch(
            entities_, [&tally](const Event& event) { tally.take(event.key); }, [this](const Reset&) { ++resets_; }));
    }

    std::atomic<int> resets_ = 0;
    std::atomic<int> lapses_ = 0;
    Options options_;
    Broadcaster sender_;
    std::vector<std::string> entities_;
    std::vector<Ticket> latest_;
    std::size_t next_ = 0;
    std::vector<std::unique_ptr<Broadcaster>> nodes_;
    std::vector<Subscription> subscriptions_;
};

}  // namespace

std::unique_ptr<Bus> make_wipecast(const Setup& setup) { return std::make_unique<WipecastBus>(setup); }

Figures measure_cached_rate(const Setup& setup, Keys keys, std::uint64_t window, Seconds length) {
    const Options options{.broker = setup.address, .name = "node", .context = Context(), .when_full = WhenFull::wait};
    const CachedNodes nodes(options, setup.nodes.size(), keys);
    Broadcaster sender(options);
    expect_settled(sender.announce("warm-up", Action::update, ""), 0);
    Ticket latest;
    std::uint64_t count = 0;
    const auto began = std::chrono::steady_clock::now();
    for (; std::chrono::steady_clock::now() - began < length; count += window / 2) {
        const Ticket earlier = latest;
        for (std::uint64_t index = 0; index < window / 2; ++index)
            latest = sender.announce("cube", Action::update, keys.next());
        if (count > 0) expect_settled(earlier, setup.nodes.size());
    }
    expect_settled(latest, setup.nodes.size());
    const Seconds took = std::chrono::steady_clock::now() - began;
    nodes.check(count);
    return {{"rate", static_cast<double>(count) / took.count()}};
}

void serve_slow_node(const std::string& broker) {
    Broadcaster node({.broker = broker, .name = "slow"});
    const Subscription slow = node.on(
        "cube", [](const Event&) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }, [](const Reset&) {});
    if (!node.wait_fresh(receipt_timeout)) throw std::runtime_error("the slow node did not become fresh");
    std::cout << "ready\n" << std::flush;
    while (true) pause();
}

}  // namespace wipecast::bench
