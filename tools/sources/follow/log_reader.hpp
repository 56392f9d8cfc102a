#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <stdexcept>
#include <string>

#include <wipecast/source.hpp>

#include "tools/sources/follow/catalog.hpp"
#include "tools/sources/follow/log_stream.hpp"
#include "tools/sources/follow/server.hpp"
#include "tools/sources/follow/settings.hpp"
#include "tools/sources/follow/table_watch.hpp"
#include "tools/sources/follow/transactions.hpp"
#include "tools/sources/pump/pump.hpp"

namespace wipecast::sources {

/// The database is well, but the slot is of no more use.
class StartOver : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The life of one slot. It announces the commits as they become visible. For each mark it surveys the tables and
/// writes a marker into the log, and it vouches for the mark when it has read that far.
class LogReader {
public:
    /// `stream` has started, and `survey` is from before its slot was made.
    LogReader(const FollowSettings& settings, Server& server, LogStream& stream, TableWatch& tables, Pump& pump,
              Survey survey);

    /// Returns once the pump is interrupted. Errors: StartOver; wipecast::Error if the database fails.
    void run();

private:
    using Clock = std::chrono::steady_clock;

    struct Marker {
        std::string content{};
        std::optional<Mark> mark{};  ///< Without one, it only measures how far behind we are.
        Clock::time_point sent{};
    };

    /// Returns whether it has read all that had arrived.
    [[nodiscard]] bool read_some();
    void on_marker(const pgoutput::LogicalMessage& message);
    void announce_visible();
    void await_older_transactions();
    void send_marker(std::optional<Mark> mark);
    void check_tables();
    void check_server();
    void while_broker_is_slow();
    void rest();

    const FollowSettings* settings_;
    Server* server_;
    LogStream* stream_;
    TableWatch* tables_;
    Pump* pump_;
    Survey survey_;  ///< The latest.
    Transactions transactions_;

    /// A commit from before the slot is never streamed, and may still be invisible. So nothing is covered until this
    /// transaction, and all before it, have ended.
    std::optional<std::uint64_t> first_transaction_;
    std::deque<Marker> markers_;  ///< Written and not yet read, oldest first.
    std::uint64_t markers_sent_ = 0;
    std::optional<Mark> reached_;  ///< Its marker has been read.

    Clock::time_point next_marker_;
    Clock::time_point next_checks_;
    Clock::time_point next_snapshot_;      ///< When to look again at what the last one hid.
    Clock::duration snapshot_pause_{};     ///< Grows while that stays hidden.
    std::size_t hidden_ = 0;               ///< How many transactions it hid.
    Clock::time_point snapshots_paid_at_;  ///< When the recent snapshots would have been due at the steady rate.
};

}  // namespace wipecast::sources
