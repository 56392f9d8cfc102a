#pragma once

#include <deque>

#include "broker/core/record.hpp"
#include "lib/postgres/connection.hpp"

namespace wipecast::detail::postgres {

/// Reads the log, and can do most of that ahead of time, so that a takeover need not wait for all of `retain`.
/// Errors: InvalidInput if the log is not whole.
class LogReader {
public:
    /// Brings the copy of the batches up to date, and returns the state's row. The leader may be writing.
    Rows catch_up(Connection& connection);
    /// All that the store holds of its present history, which empties the copy. Nobody may be writing.
    [[nodiscard]] RecoveredLog take(Connection& connection);
    /// The number of the last failure that `take` found; 0 if there was none.
    [[nodiscard]] std::uint64_t last_failure() const { return last_failure_; }

private:
    void read_batches(Connection& connection, Position through);
    void read_failures(Connection& connection, RecoveredLog& log);

    std::uint64_t history_ = 0;
    std::deque<Record> records_;
    std::uint64_t last_failure_ = 0;
};

}  // namespace wipecast::detail::postgres
