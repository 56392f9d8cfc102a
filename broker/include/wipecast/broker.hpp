#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <wipecast/context.hpp>
#include <wipecast/diagnostic.hpp>
#include <wipecast/error.hpp>
#include <wipecast/status.hpp>

namespace wipecast {

struct BrokerOptions {
    /// Where nodes connect: `tcp://HOST:PORT` (port 0 picks a free one), `ipc://PATH` or `inproc://NAME`.
    std::string listen = "tcp://127.0.0.1:7570";
    /// Where events are published. By default the next port, or `listen` with ".events" added.
    std::string events{};
    /// Where the log is kept. With "memory", every start is a new history and resets every node.
    std::string store = "memory";
    /// Attempts in all, the first broadcast included, before a failure is recorded.
    unsigned retry_limit = 3;
    /// How long the first attempt may go unacknowledged. Each later attempt waits twice as long.
    std::chrono::milliseconds ack_timeout{250};
    /// The longest that a node stays fresh without the broker, and so the longest that a receipt waits.
    std::chrono::milliseconds lease{3000};
    /// Bytes of log kept for nodes that fall behind. A node that needs more is reset.
    std::uint64_t retain = std::uint64_t{64} << 20;
    /// Needed for `inproc://`.
    std::optional<Context> context{};
    /// Called on the broker's thread, so it must be quick.
    DiagnosticHandler on_diagnostic{};
};

/// A broker on a thread of its own, serving from construction until `stop` or destruction.
/// Threads: every member is safe from any thread, except from inside `on_diagnostic`.
class Broker {
public:
    /// Errors: InvalidInput for a bad option; Unavailable if an address cannot be bound.
    explicit Broker(BrokerOptions options = {});
    ~Broker();
    Broker(const Broker&) = delete;
    Broker& operator=(const Broker&) = delete;
    Broker(Broker&&) = delete;
    Broker& operator=(Broker&&) = delete;

    /// The addresses as bound, with any port 0 filled in.
    [[nodiscard]] std::string endpoint() const;
    [[nodiscard]] std::string events_endpoint() const;

    [[nodiscard]] Status status() const;
    /// The latest failures, oldest first.
    [[nodiscard]] std::vector<Failure> failures() const;

    /// Stops serving and frees the addresses. Calling it again does nothing.
    void stop();

private:
    class Driver;
    std::unique_ptr<Driver> driver_;
};

}  // namespace wipecast
