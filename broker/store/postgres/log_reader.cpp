#include "broker/store/postgres/log_reader.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "broker/store/store.hpp"

namespace wipecast::detail::postgres {

Rows LogReader::catch_up(Connection& connection) {
    Rows log = connection.query(R"(
        SELECT history, position,
            coalesce((SELECT min(b.position) FROM wipecast_store.batches b WHERE b.history = state.history), position + 1),
            EXISTS (SELECT FROM wipecast_store.batches b WHERE b.history = state.history AND b.position = $1 AND checksum = $2),
            lease_ms
        FROM wipecast_store.state)",
                                {Value::number(records_.empty() ? 0 : records_.back().position.value()),
                                 Value::number(records_.empty() ? 0 : checksum_of(records_.back()))});
    // Unless our last batch is still there, the copy may be of a past that the database has lost.
    if (std::exchange(history_, log.number(0, 0)) != log.number(0, 0) || !log.flag(0, 3)) records_.clear();
    while (!records_.empty() && records_.front().position < log.number(0, 2)) records_.pop_front();
    read_batches(connection, log.number(0, 1));
    return log;
}

/// Reads in pages, or libpq would hold a second copy of the whole log.
void LogReader::read_batches(Connection& connection, Position through) {
    constexpr std::uint64_t bytes_a_page = std::uint64_t{4} << 20;
    for (std::uint64_t page_rows = 64; records_.empty() || records_.back().position < through;) {
        const Rows rows = connection.query(
            "SELECT position, entity, first, count, origin, origin_id, block, announcer, chunk, time_ms, checksum "
            "FROM wipecast_store.batches WHERE history = $1 AND position > $2 AND position <= $3 "
            "ORDER BY position LIMIT $4",
            {Value::number(history_), Value::number(records_.empty() ? 0 : records_.back().position.value()),
             Value::number(through.value()), Value::number(page_rows)});
        if (rows.size() == 0) return;
        std::uint64_t bytes = 0;
        for (int row = 0; row < rows.size(); ++row) {
            Record record{.position = rows.number(row, 0),
                          .batch = {rows.text(row, 1), rows.number(row, 2), rows.number(row, 3), rows.text(row, 4),
                                    rows.number(row, 5), std::make_shared<const std::string>(rows.text(row, 6))},
                          .announcer = rows.number(row, 7),
                          .chunk = rows.number(row, 8),
                          .time = WallTime(Millis(rows.number(row, 9)))};
            check_sum(record, rows.number(row, 10));
            bytes += record.weight();
            records_.push_back(std::move(record));
        }
        page_rows = std::max<std::uint64_t>(rows.size() * bytes_a_page / bytes, 1);
    }
}

void LogReader::read_failures(Connection& connection, RecoveredLog& log) {
    const Rows rows = connection.query(
        "SELECT node, entity, key, attempts, reason, sequence, node_id, time_ms, number "
        "FROM wipecast_store.failures ORDER BY number");
    for (int row = 0; row < rows.size(); ++row) {
        add_failure(log,
                    {rows.text(row, 0), rows.text(row, 1), rows.text(row, 2), rows.number(row, 3), rows.text(row, 4),
                     rows.number(row, 5), rows.number(row, 6), WallTime(Millis(rows.number(row, 7)))});
    }
    last_failure_ = rows.size() == 0 ? 0 : rows.number(rows.size() - 1, 8);
}

RecoveredLog LogReader::take(Connection& connection) {
    const Rows state = catch_up(connection);
    RecoveredLog log{
        .history = state.number(0, 0), .position = state.number(0, 1), .earlier_lease = lease_of(state.number(0, 4))};
    const std::vector<Value> history{Value::number(log.history)};
    const Rows runs = connection.query(
        "SELECT run, last_position FROM wipecast_store.past_runs WHERE history = $1 ORDER BY number", history);
    for (int row = 0; row < runs.size(); ++row) log.runs.push_back({runs.number(row, 0), runs.number(row, 1)});
    const Rows heads =
        connection.query("SELECT entity, sequence FROM wipecast_store.heads WHERE history = $1", history);
    for (int row = 0; row < heads.size(); ++row) add_head(log, heads.text(row, 0), heads.number(row, 1));
    read_failures(connection, log);
    log.records.reserve(records_.size());
    std::ranges::move(std::exchange(records_, {}), std::back_inserter(log.records));
    check_recovered(log);
    return log;
}

}  // namespace wipecast::detail::postgres
