#include "tools/sources/outbox/outbox_table.hpp"

#include <algorithm>
#include <set>
#include <sstream>
#include <string_view>

#include <boost/algorithm/hex.hpp>

#include <wipecast/limits.hpp>

namespace wipecast::sources {
namespace {

std::string sql_for_time(std::int64_t milliseconds) {
    return "to_timestamp(" + sql_for_bigint(milliseconds) + " / 1000.0)";
}

/// The result is a millisecond early, so that no rounding carries it past the time.
std::string sql_for_milliseconds(const std::string& time) {
    return "(floor(date_part('epoch', " + time + ") * 1000)::bigint - 1)::text";
}

// With = for <=, the primary key would give the order too, and lead through every refused row.
std::string sql_for_new_rows(std::int64_t first_id) {
    return "SELECT id FROM wipecast.outbox WHERE due <= '-infinity' AND (due, id) >= ('-infinity', " +
           sql_for_bigint(first_id) + ") ORDER BY due, id";
}

// New rows and rows that are due again each have a share, so that neither kind starves the other. It returns only
// ids: the server would hold the rows' locks while a long answer waited for a frozen relay.
std::string sql_for_claim(std::int64_t first_id, std::int64_t first_due) {
    return "WITH unseen AS (" + sql_for_new_rows(first_id) + R"( LIMIT 2000 FOR UPDATE SKIP LOCKED),
     overdue AS (SELECT id, due FROM wipecast.outbox WHERE due <= now() AND due >= )" +
           sql_for_time(first_due) + R"(
                 ORDER BY due, id LIMIT 1000 FOR UPDATE SKIP LOCKED),
     claimed AS (UPDATE wipecast.outbox SET due = clock_timestamp() + interval '2 seconds'
                 WHERE id = ANY (ARRAY(TABLE unseen UNION ALL SELECT id FROM overdue)) RETURNING id)
SELECT txid_current_snapshot()::text, (SELECT array_agg(id)::text FROM claimed),
       last_id::text, more_unseen::text, more_overdue::text, )" +
           sql_for_milliseconds("CASE WHEN more_overdue THEN last_due ELSE now() END") + R"(
FROM (SELECT max(id) AS last_id, count(*) = 2000 AS more_unseen FROM unseen) AS u,
     (SELECT max(due) AS last_due, count(*) = 1000 AS more_overdue FROM overdue) AS o)";
}

// No claim ends more than two seconds ahead, and no refused row is postponed for more than a minute. The clock is read
// after the snapshot is taken, or the claim that another relay has just made could seem too long.
std::string sql_for_sweep(std::int64_t first_id, std::int64_t first_due) {
    return R"(
WITH too_late AS (SELECT id FROM wipecast.outbox
                  WHERE due > (SELECT clock_timestamp() + interval '2 seconds') AND due < 'infinity' AND
                        (refusal IS NULL OR due > clock_timestamp() + interval '1 minute')
                  ORDER BY due, id LIMIT 10000 FOR UPDATE SKIP LOCKED),
     made_due AS (UPDATE wipecast.outbox SET due = now() WHERE id = ANY (ARRAY(TABLE too_late)))
SELECT (SELECT id FROM wipecast.outbox WHERE due <= '-infinity' AND (due, id) < ('-infinity', )" +
           sql_for_bigint(first_id) + R"()
        ORDER BY due, id LIMIT 1)::text, )" +
           sql_for_milliseconds("(SELECT due FROM wipecast.outbox WHERE due > '-infinity' AND due < " +
                                sql_for_time(first_due) + " ORDER BY due, id LIMIT 1)");
}

/// A row that was inserted by hand may hold anything, and must neither fail the statement nor fill our memory.
std::string sql_for_utf8(const std::string& column, std::size_t limit) {
    // The bound is twice the limit, since another encoding may take more bytes than UTF-8.
    return "CASE WHEN octet_length(" + column + ") > " + std::to_string(2 * limit) + " THEN NULL " +
           "WHEN getdatabaseencoding() = 'UTF8' THEN " + column + " WHEN wipecast._utf8_or_null(" + column +
           ") IS NOT NULL THEN " + column + " END";
}

std::set<std::string> open_transactions_of(const std::string& snapshot) {
    std::istringstream list(snapshot.substr(snapshot.rfind(':') + 1));
    std::set<std::string> open;
    for (std::string transaction; std::getline(list, transaction, ',');) open.insert(transaction);
    return open;
}

}  // namespace

bool OutboxTable::has_new_rows() {
    // In a quiet database an unchanged snapshot is the answer. In a busy one, asking for it would be a wasted query.
    if (is_quiet_ && !cursor_.is_behind() && database_.snapshot() == scanned_snapshot_) return false;
    const auto found = database_.run("SELECT txid_current_snapshot()::text, (" + sql_for_new_rows(cursor_.start()) +
                                     " LIMIT 1)::text");
    is_quiet_ = found.text(0, 0) == scanned_snapshot_;
    if (!found.is_null(0, 1)) return true;
    scanned_snapshot_ = found.text(0, 0);
    cursor_.advance({.open_transactions = open_transactions_of(scanned_snapshot_)});
    return false;
}

OutboxBatch OutboxTable::claim() {
    const auto claimed = write(sql_for_claim(cursor_.start(), overdue_from_));
    const bool more_unseen = claimed.text(0, 3) == "true";
    const bool more_overdue = claimed.text(0, 4) == "true";
    scanned_snapshot_ = claimed.text(0, 0);
    cursor_.advance({.open_transactions = open_transactions_of(scanned_snapshot_),
                     .last_id = claimed.is_null(0, 2) ? std::nullopt : std::optional(parse_bigint(claimed.text(0, 2))),
                     .reached_end = !more_unseen});
    overdue_from_ = parse_bigint(claimed.text(0, 5));
    if (claimed.is_null(0, 1)) return {};
    return {.rows = read(claimed.text(0, 1)), .is_full = more_unseen || more_overdue};
}

std::vector<OutboxRow> OutboxTable::read(const std::string& ids) {
    const auto found = database_.run(
        "SELECT id::text AS number, encode(timestamptz_send(created), 'hex'), " +
        sql_for_utf8("entity", limits::max_entity_bytes) + ", " + sql_for_utf8("action", limits::max_entity_bytes) +
        ", " + sql_for_utf8("key", limits::max_key_bytes) +
        ", (refusal IS NOT NULL)::text FROM wipecast.outbox WHERE id = ANY ('" + ids + "') ORDER BY id");
    std::vector<OutboxRow> rows;
    rows.reserve(found.size());
    for (int row = 0; row < found.size(); ++row) {
        const auto text = [&](int column) {
            return found.is_null(row, column) ? std::nullopt : std::optional(found.text(row, column));
        };
        rows.push_back({.id = parse_bigint(found.text(row, 0)),
                        .created = found.text(row, 1),
                        .entity = text(2),
                        .action = text(3),
                        .key = text(4),
                        .was_refused = found.text(row, 5) == "true"});
    }
    return rows;
}

void OutboxTable::sweep() {
    const auto missed = write(sql_for_sweep(cursor_.start(), overdue_from_));
    if (!missed.is_null(0, 0)) {
        cursor_.restart_at(parse_bigint(missed.text(0, 0)));
        scanned_snapshot_.clear();
    }
    if (!missed.is_null(0, 1)) overdue_from_ = parse_bigint(missed.text(0, 1));
}

void OutboxTable::end_claims(std::int64_t first_id, std::int64_t last_id) {
    write(
        "UPDATE wipecast.outbox SET due = now() WHERE id = ANY (ARRAY(SELECT id FROM wipecast.outbox WHERE id "
        "BETWEEN " +
        sql_for_bigint(first_id) + " AND " + sql_for_bigint(last_id) +
        " AND due > now() AND due < 'infinity' AND refusal IS NULL LIMIT 1000 FOR UPDATE SKIP LOCKED))");
}

void OutboxTable::remove(const Selection& rows) { change(rows, "DELETE FROM wipecast.outbox"); }

void OutboxTable::release(const Selection& rows) { change(rows, "UPDATE wipecast.outbox SET due = DEFAULT"); }

void OutboxTable::postpone(const Selection& rows, const std::string& reason) {
    change(rows, R"(
        UPDATE wipecast.outbox
        SET due = now() + least(greatest(now() - created, interval '1 second'), interval '1 minute'),
            refusal = (SELECT CASE getdatabaseencoding() WHEN 'UTF8' THEN convert_from(reason, 'UTF8')
                                                         ELSE encode(reason, 'escape') END
                       FROM decode(')" +
                     boost::algorithm::hex(reason) + "', 'hex') AS reason)");
}

void OutboxTable::change(const Selection& rows, const std::string& statement) {
    if (rows.empty()) return;
    std::string ids;
    std::string times;
    std::set<std::string_view> seen;
    for (const OutboxRow* row : rows) {
        ids += (ids.empty() ? "" : ",") + std::to_string(row->id);
        if (seen.insert(row->created).second) times += (times.empty() ? "" : ",") + row->created;
    }
    write(statement + " WHERE id = ANY ('{" + ids + "}') AND encode(timestamptz_send(created), 'hex') = ANY ('{" +
          times + "}')");
}

detail::postgres::Rows OutboxTable::write(const std::string& statement) {
    // A claim or a deletion that a crash undoes costs only a repeated event, so neither waits for the disk.
    return database_.run("SET LOCAL synchronous_commit = off;" + statement);
}

OutboxBacklog OutboxTable::backlog() {
    // The view wipecast.backlog is not used, since its count of a huge backlog would hold up the relaying.
    const auto found = database_.run(R"(
        SELECT count(*)::text, count(refusal)::text,
               (date_part('epoch', greatest(now() - min(created), max(created) - now(), '0')) * 1000)::bigint::text
        FROM (SELECT created, refusal FROM wipecast.outbox ORDER BY id LIMIT )" +
                                     std::to_string(OutboxBacklog::most_counted) + ") AS oldest");
    const auto count = [&](int column) { return static_cast<std::uint64_t>(parse_bigint(found.text(0, column))); };
    return {.events = count(0), .refused = count(1), .age = std::chrono::milliseconds(parse_bigint(found.text(0, 2)))};
}

}  // namespace wipecast::sources
