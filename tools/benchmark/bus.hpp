#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace wipecast::bench {

using Figures = std::map<std::string, double>;

/// How many keys went by, and a checksum of the last 32 bytes of each. One thread writes it, and any may read.
class alignas(64) Tally {
public:
    void take(std::string_view key) {
        std::array<std::uint64_t, 4> words{};
        std::memcpy(words.data(), key.data() + key.size() - sizeof words, sizeof words);
        const std::uint64_t mixed = (words[0] + words[1]) * (words[2] + words[3]);
        sum_.store(sum_.load(std::memory_order_relaxed) + mixed, std::memory_order_relaxed);
        count_.store(count_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
    [[nodiscard]] std::uint64_t count() const { return count_.load(std::memory_order_acquire); }
    [[nodiscard]] std::uint64_t sum() const { return sum_.load(std::memory_order_relaxed); }

private:
    std::atomic<std::uint64_t> count_ = 0;
    std::atomic<std::uint64_t> sum_ = 0;
};

struct Setup {
    std::string address{};
    std::string second_address{};  ///< Where zmq_proxy publishes.
    std::string keys{};            ///< The folder of node.key and broker.pub, if Wipecast uses keys.
    std::span<Tally> nodes{};      ///< One subscriber for each, with connections of its own.
    std::size_t entities = 1;
    std::size_t packed = 1;  ///< Events in each message, for NATS.
    std::size_t writers = 1;
};

/// Peers carry the entity as their topic, and this byte, for the action, before the key.
inline constexpr char update_mark = 'u';

/// One sender and its subscribers, all connected and subscribed. Every member throws std::runtime_error on a fault.
class Bus {
public:
    Bus() = default;
    virtual ~Bus() = default;
    Bus(const Bus&) = delete;
    Bus& operator=(const Bus&) = delete;
    Bus(Bus&&) = delete;
    Bus& operator=(Bus&&) = delete;

    /// May only buffer the event.
    virtual void send(std::string_view key) = 0;
    virtual void flush() {}
    /// Sends one event, and waits until every node has confirmed it.
    virtual void round_trip(std::string_view /*key*/) {
        throw std::runtime_error("this bus is not timed for one event");
    }
    /// After the last delivery: waits for whatever confirmation the bus gives.
    virtual void finish() {}
    /// Throws if something happened that voids the run.
    virtual void check() {}
    virtual Figures extra_figures() { return {}; }
};

[[nodiscard]] std::unique_ptr<Bus> make_wipecast(const Setup& setup);
[[nodiscard]] std::unique_ptr<Bus> make_zmq(const Setup& setup);
[[nodiscard]] std::unique_ptr<Bus> make_nats(const Setup& setup);
[[nodiscard]] std::unique_ptr<Bus> make_redis(const Setup& setup);
[[nodiscard]] std::unique_ptr<Bus> make_jetstream(const Setup& setup);
[[nodiscard]] std::unique_ptr<Bus> make_redis_streams(const Setup& setup);

/// Runs a bare zmq_proxy until the process is killed.
void serve_zmq_proxy(const std::string& front, const std::string& back);
/// Runs a node whose listener takes a millisecond an event, until the process is killed.
void serve_slow_node(const std::string& broker);

}  // namespace wipecast::bench
