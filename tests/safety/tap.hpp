#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/port.hpp"

namespace wipecast::test {

/// A loopback TCP proxy that records what passes through it.
class Tap {
public:
    explicit Tap(const std::string& target);
    ~Tap();
    Tap(const Tap&) = delete;
    Tap& operator=(const Tap&) = delete;
    Tap(Tap&&) = delete;
    Tap& operator=(Tap&&) = delete;

    [[nodiscard]] std::string endpoint() const { return port_.endpoint(); }
    /// Each direction of each connection, one after another.
    [[nodiscard]] std::string capture() const;

private:
    struct End {
        Descriptor socket{};
        std::string said{};
    };

    void serve();
    void admit();
    static void pass_on(End& from, End& to);

    ReservedPort port_;
    std::uint16_t target_port_;
    Descriptor listener_;
    mutable std::mutex mutex_;
    std::vector<End> ends_;  ///< In pairs.
    std::atomic<bool> stopping_ = false;
    std::thread thread_;
};

}  // namespace wipecast::test
