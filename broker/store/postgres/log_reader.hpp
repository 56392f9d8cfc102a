#pragma once

#include <deque>

#include "broker/core/record.hpp"
#include "lib/postgres/connection.hpp"

namespace wipecast::detail::postgres {

/// Reads the log, and can do most of that ahead of time, so that a takeover need not wait for all of `retain`.
/// Errors: InvalidInput if the log is not whole.
class LogReader {
public:
    /// Brings the copy of the batches up to date. The leader may be writing.
    void catch_up(Connection& connection);
    /// All that the store holds of its present history, which empties the copy. Nobody may be writing.
    [[nodiscard]] RecoveredLog take(Connection& connection);

private:
    void read_batches(Connection& connection, Position through);

    std::uint64_t history_ = 0;
    std::deque<Record> records_;
};

}  // namespace wipecast::detail::postgres
