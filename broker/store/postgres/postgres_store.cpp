#include "broker/store/postgres/postgres_store.hpp"

#include <algorithm>
#include <array>

#include "broker/store/postgres/durable_table.hpp"
#include "broker/store/postgres/postgres_lease.hpp"
#include "broker/store/store_unreachable.hpp"

namespace wipecast::detail::postgres {
namespace {

/// A statement carries few enough bytes that the server answers well within our patience.
constexpr std::size_t bytes_a_statement = std::size_t{4} << 20;

/// Begins each write, for lease id $1 and run $2. Its locks make it wait for a takeover, or a takeover for it, and then
/// look again. A statement that we have given up may still run, so each must also be harmless when repeated or late.
constexpr std::string_view if_held = R"(
WITH held AS (
    SELECT state.* FROM wipecast_store.state, wipecast_store.leader
    WHERE leader.token = $1 AND state.run = $2 AND state.position >= $3
    FOR NO KEY UPDATE OF state FOR KEY SHARE OF leader))";

constexpr std::string_view start_sql = R"(,
ended AS (
    INSERT INTO wipecast_store.past_runs
    SELECT (SELECT coalesce(max(number), 0) + 1 FROM wipecast_store.past_runs), history, run, position
    FROM held WHERE lineage = $4),
forgotten AS (
    DELETE FROM wipecast_store.past_runs
    WHERE number <= (SELECT max(number) - $8 FROM wipecast_store.past_runs) AND EXISTS (SELECT FROM held))
UPDATE wipecast_store.state
SET run = $5, history = $6, position = CASE held.history WHEN $6 THEN held.position ELSE 0 END,
    lease_ms = greatest(held.lease_ms, $7), lineage = $9
FROM held WHERE held.lineage = $4 RETURNING true)";

constexpr const char* drop_other_histories_sql = R"(
WITH present AS (SELECT history FROM wipecast_store.state),
dropped AS (DELETE FROM wipecast_store.heads WHERE history <> (TABLE present))
DELETE FROM wipecast_store.batches WHERE history < (TABLE present) OR history > (TABLE present))";

constexpr std::string_view append_sql = R"(,
added AS (
    INSERT INTO wipecast_store.batches
    SELECT held.history, batch.*
    FROM held, unnest($8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18) AS batch(place)
    WHERE batch.place > held.position RETURNING history, entity, first + count - 1 AS head),
raised AS (
    INSERT INTO wipecast_store.heads SELECT history, entity, max(head) FROM added GROUP BY history, entity
    ON CONFLICT (history, entity) DO UPDATE SET sequence = excluded.sequence),
trimmed AS (
    DELETE FROM wipecast_store.batches WHERE history = (SELECT history FROM held) AND position >= $4 AND position < $5)
UPDATE wipecast_store.state SET position = greatest(held.position, $6), lease_ms = $7 FROM held RETURNING true)";

/// An entity that has come back has a head above the floor.
constexpr std::string_view forget_sql = R"(,
marked AS (UPDATE wipecast_store.format SET version = $5 WHERE version < $5 AND EXISTS (SELECT FROM held)),
forgotten AS (
    DELETE FROM wipecast_store.heads
    WHERE history = (SELECT history FROM held) AND entity IN (SELECT unnest($6)) AND sequence <= $4)
INSERT INTO wipecast_store.heads SELECT history, '', $4 FROM held
ON CONFLICT (history, entity) DO UPDATE SET sequence = greatest(heads.sequence, $4) RETURNING true)";

constexpr std::string_view add_failures_sql = R"(,
added AS (
    INSERT INTO wipecast_store.failures
    SELECT failure.* FROM held, unnest($5, $6, $7, $8, $9, $10, $11, $12, $13) AS failure
    ON CONFLICT (number) DO NOTHING),
trimmed AS (DELETE FROM wipecast_store.failures WHERE number <= $4 AND EXISTS (SELECT FROM held))
SELECT true FROM held)";

/// $4 numbers the write, so that a late one cannot undo a newer.
constexpr std::string_view write_durables_sql = R"(,
written AS (
    INSERT INTO wipecast_store.durables
    SELECT $2, $4, durable.* FROM held, unnest($5, $6, $7, $8, $9, $10, $11, $12, $13) AS durable
    ON CONFLICT (name) DO UPDATE
    SET (run, write, forgotten, node_id, every, history, position, heard_ms, name, host, entities) = ROW(excluded.*)
    WHERE durables.run <> $2 OR durables.write <= $4)
SELECT true FROM held)";

constexpr const char* size_sql = R"(
SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM pg_class
WHERE oid IN ('wipecast_store.batches'::regclass, 'wipecast_store.heads'::regclass, 'wipecast_store.failures'::regclass))";

std::string conditional(std::string_view write) { return std::string(if_held).append(write); }

/// Rows turned into one array for each column, numbers first, so that one statement takes any number of them.
template <std::size_t numbers, std::size_t strings>
class Columns {
public:
    Columns() {
        arrays_.resize(numbers, Value::numbers());
        arrays_.resize(numbers + strings, Value::byte_strings());
    }

    void add(const std::array<std::uint64_t, numbers>& left, const std::array<std::string_view, strings>& right) {
        auto array = arrays_.begin();
        for (const std::uint64_t number : left) (array++)->add(number);
        for (const std::string_view bytes : right) (array++)->add(bytes);
    }

    [[nodiscard]] std::vector<Value> after(std::initializer_list<std::uint64_t> leading) && {
        std::vector<Value> values;
        for (const std::uint64_t number : leading) values.push_back(Value::number(number));
        std::ranges::move(arrays_, std::back_inserter(values));
        return values;
    }

private:
    std::vector<Value> arrays_;
};

}  // namespace

PostgresStore::PostgresStore(const BrokerOptions& options)
    : url_(options.store),
      term_length_(options.term),
      connection_(connect_as_store(url_, std::max<Millis>(term_length_, std::chrono::seconds(2)))) {
    try {
        check_functions(connection_);
        make_or_check_schema(connection_);
        // The history ends at once, since another broker may lead for a long time yet.
        if (options.new_history) end_history(connection_, new_history_asked);
    } catch (const Error& error) {
        if (!may_pass(error) || (error.sqlstate().empty() && refuses_login(url_))) {
            throw Unavailable(error.what(), Code::store_failed);
        }
        throw StoreUnreachable(error.what());
    }
}

std::unique_ptr<LeaseStore> PostgresStore::open_lease_store() {
    return std::make_unique<PostgresLease>(url_, term_length_, high_water_);
}

void PostgresStore::expect_written(const Rows& rows) const {
    if (rows.size() == 0) {
        throw Unavailable(connection_.name() + ": this broker's term is over, or the database went back in time",
                          Code::store_failed);
    }
}

// Either request also replaces a connection that has gone silent, before a write has to wait for that.
bool PostgresStore::idle(bool in_run) {
    try {
        if (in_run) {
            measure_size();
        } else {
            reader_.catch_up(connection_);
        }
    } catch (const wipecast::Error&) {  // NOLINT(bugprone-empty-catch): a takeover meets it again, and says so.
    }
    return true;
}

RecoveredLog PostgresStore::begin_run(const RunStart& start) {
    try {
        std::string why_new_history = record_start(start);
        connection_.query(drop_other_histories_sql);
        RecoveredLog log = reader_.take(connection_);
        has_durable_table_ = read_durables(connection_, log);
        log.why_new_history = std::move(why_new_history);
        last_failure_ = reader_.last_failure();
        run_ = start;
        first_kept_ = 0;
        position_ = log.position;
        size_due_ = long_ago;
        high_water_->note({run_.run, position_});
        measure_size();
        return log;
    } catch (const InvalidInput& error) {
        throw Unavailable(connection_.name() + ": the store is corrupt: " + error.what() +
                              "; start a broker with --new-history, which resets every node",
                          Code::store_failed);
    }
}

std::string PostgresStore::record_start(const RunStart& start) {
    const Rows state =
        connection_.query(std::string("SELECT history, run, lineage, ") + lineage_sql + " FROM wipecast_store.state");
    const std::uint64_t history = state.number(0, 0);
    const std::uint64_t run = state.number(0, 1);
    const std::string recorded = state.text(0, 2);
    const std::string actual = state.text(0, 3);
    if (run == start.run) return {};  // An earlier try got this far.

    const bool asked = start.new_history || history == 0 || recorded == new_history_asked;
    const bool goes_on = !asked && recorded == actual;
    expect_written(
        connection_.query(conditional(start_sql),
                          {Value::number(start.lease_id), Value::number(run), Value::number(0), Value::text(recorded),
                           Value::number(start.run), Value::number(goes_on ? history : start.unused_history),
                           Value::number(stored(start.lease)), Value::number(past_runs_kept), Value::text(actual)}));
    if (asked || goes_on) return {};
    return recorded == found_gone_back ? "the database went back in time"
                                       : "the database was restored, or is a promoted replica";
}

void PostgresStore::commit(const Commit& commit) {
    auto next = std::ranges::upper_bound(commit.records, position_, {}, &Record::position);
    do {
        const auto first = next;
        if (first != commit.records.end() && first->forgetting) forget(*first->forgetting, commit);
        for (std::size_t bytes = 0; next != commit.records.end() && bytes < bytes_a_statement; ++next) {
            if (next != first && next->forgetting) break;
            bytes += next->weight();
        }
        append({first, next}, commit);
    } while (next != commit.records.end());
    add_failures(commit);
    write_durables(commit.durables);
    measure_size();
}

void PostgresStore::append(std::span<const Record> records, const Commit& commit) {
    Columns<8, 3> columns;
    for (const Record& record : records) {
        const Batch& batch = record.batch;
        columns.add({record.position.value(), batch.first.value(), batch.count, batch.origin_id,
                     record.announcer.value(), record.chunk, stored(record.time), checksum_of(record)},
                    {batch.entity, batch.origin, *batch.block});
    }
    const Position last = records.empty() ? position_ : records.back().position;
    expect_written(connection_.query(
        conditional(append_sql),
        std::move(columns).after({run_.lease_id, run_.run, position_.value(), first_kept_.value(),
                                  commit.keep_from.value(), last.value(), stored(commit.longest_lease)})));
    // The index still has entries for trimmed rows until a vacuum, and the next statement need not walk over them.
    first_kept_ = commit.keep_from;
    position_ = last;
    high_water_->note({run_.run, position_});
}

void PostgresStore::forget(const Forgetting& forgetting, const Commit& commit) {
    append({}, commit);  // Trims, so that no batch outlives the head of its entity.
    Columns<0, 1> columns;
    for (const std::string& entity : forgetting.entities) columns.add({}, {entity});
    expect_written(connection_.query(conditional(forget_sql),
                                     std::move(columns).after({run_.lease_id, run_.run, position_.value(),
                                                               forgetting.floor.value(), format_with_floor})));
}

void PostgresStore::add_failures(const Commit& commit) {
    if (commit.failures.empty()) return;
    Columns<5, 4> columns;
    std::uint64_t number = last_failure_;
    for (const Failure& failure :
         std::span(commit.failures).last(std::min(commit.failures.size(), commit.keep_failures))) {
        columns.add({++number, failure.attempts, failure.sequence, failure.node_id, stored(failure.time)},
                    {failure.node, failure.entity, failure.key, failure.reason});
    }
    const std::uint64_t last_trimmed = number - std::min<std::uint64_t>(number, commit.keep_failures);
    expect_written(
        connection_.query(conditional(add_failures_sql),
                          std::move(columns).after({run_.lease_id, run_.run, position_.value(), last_trimmed})));
    last_failure_ = number;
}

void PostgresStore::write_durables(const DurableChanges& changes) {
    if (changes.empty()) return;
    if (!has_durable_table_) make_durable_table(connection_);
    has_durable_table_ = true;
    Columns<6, 3> columns;
    for (const auto& [name, change] : changes) {
        const DurableRecord record = change.value_or(DurableRecord());
        columns.add({std::uint64_t{!change}, record.id, std::uint64_t{record.every}, record.history,
                     record.cursor.value(), stored(record.last_heard)},
                    {name, record.host, stored(record.entities)});
    }
    expect_written(
        connection_.query(conditional(write_durables_sql),
                          std::move(columns).after({run_.lease_id, run_.run, position_.value(), ++durable_writes_})));
}

void PostgresStore::measure_size() {
    const Instant now = BootClock::now();
    if (now < size_due_) return;
    size_due_ = now + std::chrono::seconds(1);
    try {
        size_bytes_ = connection_.query(size_sql).number(0, 0);
    } catch (const wipecast::Error&) {  // NOLINT(bugprone-empty-catch): an old size will do.
    }
}

}  // namespace wipecast::detail::postgres
