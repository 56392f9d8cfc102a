#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/sources/outbox/database.hpp"
#include "tools/sources/outbox/outbox_cursor.hpp"

namespace wipecast::sources {

struct OutboxRow {
    std::int64_t id = 0;
    std::string created{};  ///< An opaque time. It tells rows apart if a restored database repeats an id.
    // Each is absent if it is far too long, or has no UTF-8 form.
    std::optional<std::string> entity{};
    std::optional<std::string> action{};
    std::optional<std::string> key{};
    bool was_refused = false;
};

struct OutboxBatch {
    std::vector<OutboxRow> rows{};
    bool is_full = false;  ///< More rows may be ready.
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

    explicit OutboxTable(Database& database) : database_(database) {}

    /// Asking is much cheaper than a claim that finds nothing. Rows that have become due again do not count.
    [[nodiscard]] bool has_new_rows();
    /// The next batch, by id. Other relays pass over it for two seconds. It goes on from where the last claim ended.
    [[nodiscard]] OutboxBatch claim();
    /// Reads the whole index, and leads `claim` to any row that it would not come to: one that is behind it, or that
    /// is due too late because the clock went back.
    void sweep();

    /// Makes the rows in this range that other relays have claimed due now.
    void end_claims(std::int64_t first_id, std::int64_t last_id);

    void remove(const Selection& rows);
    /// Ends the claim at once.
    void release(const Selection& rows);
    /// Records the reason, and leaves the rows out of every claim for a time that grows with their age.
    void postpone(const Selection& rows, const std::string& reason);

    [[nodiscard]] OutboxBacklog backlog();

private:
    [[nodiscard]] std::vector<OutboxRow> read(const std::string& ids);
    void change(const Selection& rows, const std::string& statement);
    detail::postgres::Rows write(const std::string& statement);

    Database& database_;
    OutboxCursor cursor_;
    std::int64_t overdue_from_ = 0;  ///< The cursor for rows that are due again, in the database's Unix milliseconds.
    std::string scanned_snapshot_;
    bool is_quiet_ = false;  ///< Nothing was written between the last two scans.
};

}  // namespace wipecast::sources
