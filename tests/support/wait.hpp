#pragma once

#include <chrono>
#include <thread>

namespace wipecast::test {

/// The bound on any wait that should succeed. It is long enough for a loaded machine under a sanitizer.
inline constexpr std::chrono::milliseconds patience = std::chrono::seconds(30);

/// Polls until `predicate` holds. Returns false if `timeout` passes first.
template <typename Predicate>
[[nodiscard]] bool eventually(const Predicate& predicate, std::chrono::milliseconds timeout = patience) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (!predicate()) {
        if (std::chrono::steady_clock::now() >= deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
}

}  // namespace wipecast::test
