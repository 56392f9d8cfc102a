#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "tests/support/descriptor.hpp"
#include "tests/support/port.hpp"

namespace wipecast::test {

/// A loopback TCP proxy that breaks connections on demand. Each fault is in force when its call returns.
class Proxy {
public:
    /// `target` is a loopback endpoint, such as "tcp://127.0.0.1:40123".
    explicit Proxy(std::string_view target);
    ~Proxy();
    Proxy(const Proxy&) = delete;
    Proxy& operator=(const Proxy&) = delete;
    Proxy(Proxy&&) = delete;
    Proxy& operator=(Proxy&&) = delete;

    [[nodiscard]] std::string endpoint() const { return port_.endpoint(); }

    /// Closes the open connections. New ones are served.
    void cut();
    /// Closes the open connections, and each new one at once, until `heal`.
    void refuse();
    /// The open connections stay open but carry nothing ever again, not even a close, as when a peer loses power.
    /// New ones are served.
    void swallow_open();
    /// The same, and for new connections too until `heal`.
    void swallow_all();
    /// Serves new connections again. Swallowed ones stay silent.
    void heal();

    /// How many connections clients have made so far.
    [[nodiscard]] std::size_t connections() const;

private:
    enum class Admission : std::uint8_t { serve, refuse, swallow };

    struct End {
        Descriptor socket;
        std::string unsent;  ///< Read from the other end, and waiting for room in this one.
    };
    struct Link {
        End client;
        End server;
        bool swallowed = false;
    };

    void serve();
    void admit();
    static void move_bytes(End& end, End& other, bool swallowed);
    void break_links(Admission how, Admission from_now);

    ReservedPort port_;
    std::uint16_t target_port_;
    Descriptor listener_;
    Descriptor wake_;
    mutable std::mutex mutex_;  ///< Guards the next four.
    std::list<Link> links_;
    Admission admission_ = Admission::serve;
    std::size_t connections_ = 0;
    bool stopping_ = false;
    std::thread thread_;
};

}  // namespace wipecast::test
