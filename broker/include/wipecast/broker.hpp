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
#include <wipecast/guard.hpp>
#include <wipecast/status.hpp>

namespace wipecast {

namespace detail {
class BrokerDriver;
}

enum class Sync : std::uint8_t {
    always,  ///< An event is on the disk before it is accepted.
    os,      ///< It is with the operating system. If the machine crashes, the next start resets every node.
};

/// Each may do all that the one before may.
enum class Role : std::uint8_t {
    listen,
    announce,  ///< Events and resets.
    admin,     ///< Ask for the status, the failures and the log.
};

struct AllowedKey {
    std::string name{};
    std::string public_key{};
    Role role = Role::listen;
    std::vector<std::string> entities{};  ///< If there are any, it may announce only these. Built-in ones count too.
};

struct BrokerOptions {
    /// Where nodes connect: `tcp://HOST:PORT` (port 0 picks a free one), `ipc://PATH` or `inproc://NAME`.
    std::string listen = "tcp://127.0.0.1:7570";
    /// Where events are published. By default the next port, or `listen` with ".events" added.
    std::string events{};
    /// The path of a SQLite file for the log; a `postgresql://` URL, which several brokers may share while one of them
    /// leads; or "memory", with which every start resets every node.
    std::string store = "memory";
    /// For SQLite.
    Sync sync = Sync::always;
    /// Empty the log and reset every node. Needed after the store has been restored from a backup.
    bool new_history = false;
    /// Attempts in all, the first broadcast included, before a failure is recorded.
    unsigned retry_limit = 3;
    /// How long the first attempt may go unacknowledged. Each later attempt waits twice as long.
    std::chrono::milliseconds ack_timeout{250};
    /// The longest that a node stays fresh without the broker, and so the longest that a receipt waits.
    std::chrono::milliseconds lease{3000};
    /// Bytes of log kept for nodes that fall behind. A node that needs more is reset.
    std::uint64_t retain = std::uint64_t{64} << 20;
    /// How many nodes may have a session at once, those that only announce included.
    unsigned max_nodes = 10000;
    /// With a key (see keys.hpp), both sockets are encrypted and admit only `allowed_keys`. `inproc://` is exempt.
    std::string secret_key{};
    std::vector<AllowedKey> allowed_keys{};
    /// Listen on a TCP address other than loopback although there is no key.
    bool insecure = false;
    /// Needed for `inproc://`.
    std::optional<Context> context{};
    /// Called on the broker's thread, so it must be quick.
    DiagnosticHandler on_diagnostic{};
    /// With PostgreSQL: how long a leader leads without reaching the database, and so how soon a standby takes over.
    std::chrono::milliseconds term{2000};
    /// The address that nodes are told to dial for events, if a port mapping or a proxy hides `events` from them.
    /// The host `*` stands for the one that the node dialled.
    std::string advertise_events{};
    /// Give every broker of a group the same.
    std::vector<Guard> guards{};
};

/// A broker on a thread of its own, serving from construction until `stop` or destruction. With PostgreSQL it begins
/// as a standby, and serves while `status` says that it leads.
/// Threads: every member is safe from any thread, except from inside `on_diagnostic`.
/// In a forked child, `stop` and the destructor do nothing, and the members that ask or change it throw Unavailable.
class Broker {
public:
    /// Errors: InvalidInput for a bad option; Unavailable if an address cannot be bound, the store cannot be used,
    /// or the process is short of descriptors or threads.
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

    /// Replaces the allow-list, also for connections that are open. Errors: InvalidInput, and the list stays as it was;
    /// UsageError if the broker has no secret key.
    void set_allowed_keys(const std::vector<AllowedKey>& allowed);

    /// Replaces the guards. A new one holds from one lease later. Errors: InvalidInput, and they stay as they were.
    void set_guards(const std::vector<Guard>& guards);

    /// Stops serving, frees the addresses and the store, and lets a standby take over. Calling it again does nothing.
    void stop();

private:
    std::unique_ptr<detail::BrokerDriver> driver_;
};

}  // namespace wipecast
