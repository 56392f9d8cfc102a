#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/postgres/connection.hpp"

namespace wipecast::cli {

struct OutboxRow {
    std::uint64_t id = 0;
    std::string created{};  ///< Opaque. A database that went back in time gives out the same id again.
    // Each is absent if it is far too long, or has no UTF-8 form.
    std::optional<std::string> entity{};
    std::optional<std::string> action{};
    std::optional<std::string> key{};
    bool was_refused = false;
};

struct OutboxBacklog {
    static constexpr std::uint64_t most_counted = 100'000;

    std::uint64_t events = 0;
    std::uint64_t refused = 0;
    std::chrono::milliseconds age{};
};

/// `wipecast.outbox`, as a relay uses it. A claim is a time in the row and not a lock, and each statement commits by
/// itself, so a relay that freezes or dies holds nothing. Errors: detail::postgres::Error.
class OutboxTable {
public:
    using Selection = std::vector<const OutboxRow*>;

    /// Errors: InvalidInput for a malformed URL.
    OutboxTable(const std::string& url, std::chrono::milliseconds patience);

    /// The next batch, oldest first. Other relays pass over it for two seconds.
    [[nodiscard]] std::vector<OutboxRow> claim();
    void remove(const Selection& rows);
    /// Ends the claim at once.
    void release(const Selection& rows);
    /// Records the reason, and leaves the rows out of every claim for a time that grows with their age.
    void put_off(const Selection& rows, const std::string& reason);

    [[nodiscard]] OutboxBacklog backlog();
    [[nodiscard]] detail::postgres::Connection& database() { return database_; }

private:
    void change(const Selection& rows, const std::string& statement, std::vector<detail::postgres::Value> more = {});

    detail::postgres::Connection database_;
};

}  // namespace wipecast::cli
