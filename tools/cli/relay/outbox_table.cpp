#include "tools/cli/relay/outbox_table.hpp"

#include <set>
#include <string_view>
#include <utility>

#include <wipecast/limits.hpp>

#include "tools/cli/relay/schema.hpp"

namespace wipecast::cli {
namespace {

// A queue's statistics are always out of date, so the planner gets no choice. A claim or a deletion that a crash
// undoes costs only a repeated event, so neither waits for the disk.
constexpr const char* relay_session_settings = R"(
SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET synchronous_commit = off;
)";

// New rows and rows that are due again each have a share, so that neither kind starves the other. It returns only
// ids: the server would hold the rows' locks while a long answer waited for a frozen relay.
// With = for <=, the primary key would give the order too, and lead through every refused row.
constexpr const char* claim_statement = R"(
WITH unseen AS (SELECT id FROM wipecast.outbox WHERE due <= '-infinity'
                ORDER BY due, id LIMIT 2000 FOR UPDATE SKIP LOCKED),
     overdue AS (SELECT id FROM wipecast.outbox WHERE due > '-infinity' AND due <= now()
                 ORDER BY due, id LIMIT 1000 FOR UPDATE SKIP LOCKED)
UPDATE wipecast.outbox SET due = clock_timestamp() + interval '2 seconds'
WHERE id = ANY (ARRAY(TABLE unseen UNION ALL TABLE overdue)) RETURNING id
)";

/// A row that was inserted by hand may hold anything, and must neither fail the statement nor fill our memory.
std::string sql_for_utf8(const std::string& column, std::size_t limit) {
    // Twice the limit, since another encoding may take more bytes than UTF-8.
    return "CASE WHEN octet_length(" + column + ") > " + std::to_string(2 * limit) + " THEN NULL " +
           "WHEN getdatabaseencoding() = 'UTF8' THEN convert_to(" + column + ", 'UTF8') " +
           "ELSE wipecast._utf8_or_null(" + column + ") END";
}

}  // namespace

OutboxTable::OutboxTable(const std::string& url, std::chrono::milliseconds patience)
    : database_({.url = url,
                 .application = "wipecast relay",
                 .patience = patience,
                 .set_up = relay_session_settings + ("SET statement_timeout = " + std::to_string(patience.count())) +
                           "; LISTEN " + outbox_channel}) {}

std::vector<OutboxRow> OutboxTable::claim() {
    const auto claimed = database_.query(claim_statement);
    if (claimed.size() == 0) return {};
    auto ids = detail::postgres::Value::numbers();
    for (int row = 0; row < claimed.size(); ++row) ids.add(claimed.number(row, 0));

    const auto found = database_.query(
        "SELECT id, timestamptz_send(created), " + sql_for_utf8("entity", limits::max_entity_bytes) + ", " +
            sql_for_utf8("action", limits::max_entity_bytes) + ", " + sql_for_utf8("key", limits::max_key_bytes) +
            ", refusal IS NOT NULL FROM wipecast.outbox WHERE id = ANY ($1) ORDER BY id",
        {ids});
    std::vector<OutboxRow> rows;
    rows.reserve(found.size());
    for (int row = 0; row < found.size(); ++row) {
        const auto text = [&](int column) {
            return found.is_null(row, column) ? std::nullopt : std::optional(found.text(row, column));
        };
        rows.push_back({.id = found.number(row, 0),
                        .created = found.text(row, 1),
                        .entity = text(2),
                        .action = text(3),
                        .key = text(4),
                        .was_refused = found.flag(row, 5)});
    }
    return rows;
}

void OutboxTable::remove(const Selection& rows) { change(rows, "DELETE FROM wipecast.outbox"); }

void OutboxTable::release(const Selection& rows) { change(rows, "UPDATE wipecast.outbox SET due = DEFAULT"); }

void OutboxTable::put_off(const Selection& rows, const std::string& reason) {
    change(rows, R"(
        UPDATE wipecast.outbox
        SET due = now() + least(greatest(now() - created, interval '1 second'), interval '1 minute'),
            refusal = CASE getdatabaseencoding() WHEN 'UTF8' THEN convert_from($3, 'UTF8')
                                                 ELSE encode($3, 'escape') END)",
           {detail::postgres::Value::bytes(reason)});
}

void OutboxTable::change(const Selection& rows, const std::string& statement,
                         std::vector<detail::postgres::Value> more) {
    if (rows.empty()) return;
    auto ids = detail::postgres::Value::numbers();
    auto times = detail::postgres::Value::byte_strings();
    std::set<std::string_view> seen;
    for (const OutboxRow* row : rows) {
        ids.add(row->id);
        if (seen.insert(row->created).second) times.add(row->created);
    }
    more.insert(more.begin(), {std::move(ids), std::move(times)});
    database_.query(statement + " WHERE id = ANY ($1) AND timestamptz_send(created) = ANY ($2)", more);
}

OutboxBacklog OutboxTable::backlog() {
    // Not the view, whose count of a huge backlog would hold up the work on it.
    const auto found = database_.query(R"(
        SELECT count(*), count(refusal), greatest(extract(epoch FROM now() - min(created)) * 1000, 0)::bigint
        FROM (SELECT created, refusal FROM wipecast.outbox ORDER BY id LIMIT $1) AS oldest)",
                                       {detail::postgres::Value::number(OutboxBacklog::most_counted)});
    return {.events = found.number(0, 0),
            .refused = found.number(0, 1),
            .age = std::chrono::milliseconds(found.number(0, 2))};
}

}  // namespace wipecast::cli
