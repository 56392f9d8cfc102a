#pragma once

#include <array>
#include <string>
#include <thread>
#include <vector>

#include <wipecast/diagnostic.hpp>

#include "lib/os/clock.hpp"
#include "lib/os/descriptor.hpp"

namespace wipecast::detail {

/// Turns new connections away while the process is out of descriptors. libzmq would leave them waiting in its
/// listener, and spin on that without a word.
class ConnectionShedder {
public:
    /// Listening sockets; a negative one is left out.
    using Listeners = std::array<int, 2>;

    /// Throws Unavailable.
    ConnectionShedder();
    ~ConnectionShedder() { stop(); }
    ConnectionShedder(const ConnectionShedder&) = delete;
    ConnectionShedder& operator=(const ConnectionShedder&) = delete;
    ConnectionShedder(ConnectionShedder&&) = delete;
    ConnectionShedder& operator=(ConnectionShedder&&) = delete;

    /// Begins or ends the shedding, if it is time to look.
    void check(const Listeners& listeners, Instant now, std::vector<Diagnostic>& diagnostics);
    /// Lets go of the listeners, until the next `check`.
    void stop();

    [[nodiscard]] Instant next_check() const { return next_check_; }
    /// Why connections are turned away; empty while there are descriptors.
    [[nodiscard]] const std::string& trouble() const { return trouble_; }

private:
    Descriptor stop_signal_;
    Instant next_check_ = long_ago;
    std::string trouble_;
    std::thread thread_;
};

}  // namespace wipecast::detail
