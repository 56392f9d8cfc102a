#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <vector>

#include <wipecast/ticket.hpp>

namespace wipecast::cli {

/// Hands tickets from the thread that announces to the thread that waits on them, and holds the first back while too
/// many are outstanding.
class TicketWindow {
public:
    struct Entry {
        Ticket ticket{};
        std::size_t bytes = 0;
    };

    /// Adds the ticket, then waits until there is room for another. Returns false once the window is shut.
    [[nodiscard]] bool add(Entry entry);
    /// Says that no more will be added.
    void finish();

    /// Replaces `entries` with those added since, waiting up to `timeout` for one. They count as outstanding until
    /// they are released. Returns false when there are none and never will be.
    [[nodiscard]] bool take(std::vector<Entry>& entries, std::chrono::milliseconds timeout);
    void release(std::size_t events, std::size_t bytes);
    /// Makes `add` return false from here on, without waiting.
    void shut();

private:
    static constexpr std::size_t max_events = 100'000;
    static constexpr std::size_t max_bytes = std::size_t{8} << 20;

    std::mutex mutex_;
    std::condition_variable added_;
    std::condition_variable released_;
    std::vector<Entry> untaken_;
    std::size_t events_ = 0;
    std::size_t bytes_ = 0;
    bool finished_ = false;
    bool shut_ = false;
};

}  // namespace wipecast::cli
