#include "broker/store/postgres/read_log.hpp"

#include <algorithm>

#include <wipecast/limits.hpp>

#include "broker/store/store.hpp"
#include "lib/src/utf8.hpp"

namespace wipecast::detail::postgres {
namespace {

/// In pages, or libpq would hold a second copy of the whole log.
void read_batches(Connection& connection, RecoveredLog& log) {
    constexpr std::uint64_t bytes_a_page = std::uint64_t{4} << 20;
    for (std::uint64_t page_rows = 64;;) {
        const Rows rows = connection.query(
            "SELECT position, entity, first, count, origin, origin_id, block, announcer, chunk, time_ms, checksum "
            "FROM wipecast_store.batches WHERE history = $1 AND position > $2 ORDER BY position LIMIT $3",
            {Value::number(log.history), Value::number(log.records.empty() ? 0 : log.records.back().position),
             Value::number(page_rows)});
        std::uint64_t bytes = 0;
        for (int row = 0; row < rows.size(); ++row) {
            log.records.push_back(
                {.position = rows.number(row, 0),
                 .batch = {rows.text(row, 1), rows.number(row, 2), rows.number(row, 3), rows.text(row, 4),
                           rows.number(row, 5), std::make_shared<const std::string>(rows.text(row, 6))},
                 .announcer = rows.number(row, 7),
                 .chunk = rows.number(row, 8),
                 .time = WallTime(Millis(rows.number(row, 9)))});
            check_sum(log.records.back(), rows.number(row, 10));
            bytes += log.records.back().weight();
        }
        if (std::cmp_less(rows.size(), page_rows)) return;
        page_rows = std::max<std::uint64_t>(page_rows * bytes_a_page / bytes, 1);
    }
}

void read_failures(Connection& connection, RecoveredLog& log) {
    const Rows rows = connection.query(
        "SELECT node, entity, key, attempts, reason, sequence, node_id, time_ms "
        "FROM wipecast_store.failures ORDER BY number");
    for (int row = 0; row < rows.size(); ++row) {
        const auto text = [&](int column) { return fit_text(rows.text(row, column), limits::max_key_bytes); };
        log.failures.push_back({text(0), text(1), text(2), rows.number(row, 3), text(4), rows.number(row, 5),
                                rows.number(row, 6), WallTime(Millis(rows.number(row, 7)))});
    }
}

}  // namespace

RecoveredLog read_log(Connection& connection) {
    const Rows state = connection.query("SELECT history, position, lease_ms FROM wipecast_store.state");
    RecoveredLog log{
        .history = state.number(0, 0), .position = state.number(0, 1), .earlier_lease = lease_of(state.number(0, 2))};
    const std::vector<Value> history{Value::number(log.history)};
    const Rows runs = connection.query(
        "SELECT run, last_position FROM wipecast_store.past_runs WHERE history = $1 ORDER BY number", history);
    for (int row = 0; row < runs.size(); ++row) log.runs.push_back({runs.number(row, 0), runs.number(row, 1)});
    const Rows heads =
        connection.query("SELECT entity, sequence FROM wipecast_store.heads WHERE history = $1", history);
    for (int row = 0; row < heads.size(); ++row) log.heads[heads.text(row, 0)] = heads.number(row, 1);
    read_batches(connection, log);
    read_failures(connection, log);
    check_recovered(log);
    return log;
}

}  // namespace wipecast::detail::postgres
