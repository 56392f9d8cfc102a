#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/port.hpp"
#include "tests/support/process.hpp"

namespace wipecast::test {

struct BrokerSetup {
    /// A broker settles nothing during its first lease, so tests use a short one.
    std::string lease = "1s";
    std::string store = "memory";
    std::vector<std::string> flags{};  ///< Any others, such as {"--retain", "64KiB"}.
    std::string listen{};              ///< By default, two reserved loopback ports.
    std::string events{};              ///< With `listen` alone, the broker chooses.
    bool start = true;                 ///< If false, the addresses are known but nothing serves them until `start`.
};

/// The command line of every test broker.
[[nodiscard]] Command broker_command(const BrokerSetup& setup);

/// A running wipecast-broker. The destructor stops it, and fails the test unless it exits cleanly.
class BrokerProcess {
public:
    explicit BrokerProcess(BrokerSetup setup = {});
    ~BrokerProcess();
    BrokerProcess(const BrokerProcess&) = delete;
    BrokerProcess& operator=(const BrokerProcess&) = delete;
    BrokerProcess(BrokerProcess&&) = delete;
    BrokerProcess& operator=(BrokerProcess&&) = delete;

    /// The addresses as the broker reported them. They stay the same across restarts.
    [[nodiscard]] const std::string& endpoint() const { return setup_.listen; }
    [[nodiscard]] const std::string& events_endpoint() const { return setup_.events; }

    /// Returns once it is serving.
    void start();
    /// Sends the signal and waits for the exit.
    Outcome stop(int signal = SIGTERM);
    void kill() { stop(SIGKILL); }
    /// Kills it, and starts another on the same addresses.
    void restart();

    /// For its log, or a signal that does not end it. Throws while it is not started.
    [[nodiscard]] Process& process() { return process_.value(); }

private:
    ReservedPort listen_port_;
    ReservedPort events_port_;
    BrokerSetup setup_;
    std::optional<Process> process_;
};

}  // namespace wipecast::test
