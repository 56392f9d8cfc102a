#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "lib/postgres/connection.hpp"
#include "tools/sources/follow/pgoutput.hpp"

namespace wipecast::sources {

/// The log of one publication, from a temporary slot. The server drops the slot when this object goes, or once we have
/// been silent for `timeout`. Errors: detail::postgres::Error, after which it is of no more use.
class LogStream {
public:
    using Clock = std::chrono::steady_clock;

    /// Connects, which shows whether the user may, and changes nothing.
    LogStream(const std::string& url, std::chrono::milliseconds timeout);

    /// Makes the slot, for which the server waits until the transactions that are writing have ended. Meanwhile it
    /// calls `while_waiting` ten times a second, which may throw to give up.
    void start(const std::string& publication, const std::function<void()>& while_waiting);

    /// The next message that has arrived, which is valid until the next call. Errors: also InvalidInput.
    [[nodiscard]] std::optional<pgoutput::Message> next();
    /// Lets the server discard the log that we have read, if that is due. Call it at `next_deadline` at the latest.
    void confirm();
    [[nodiscard]] Clock::time_point next_deadline() const;
    [[nodiscard]] int descriptor() const { return connection_.descriptor(); }

    /// Random, and so fit to tell our markers from those of other followers.
    [[nodiscard]] const std::string& slot() const { return slot_; }

private:
    detail::postgres::Connection connection_;
    std::chrono::milliseconds timeout_;
    std::string slot_;
    pgoutput::Position read_up_to_ = 0;
    Clock::time_point confirm_due_;
    Clock::time_point last_heard_;
    bool has_heard_ = true;  ///< Since `last_heard_` was set. It spares each message a look at the clock.
};

}  // namespace wipecast::sources
