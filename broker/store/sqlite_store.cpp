#include "broker/store/sqlite_store.hpp"

#include <fstream>

#include <wipecast/text.hpp>

namespace wipecast::detail {

namespace {

constexpr const char* sqlite_schema = R"(
CREATE TABLE state(history INTEGER NOT NULL, position INTEGER NOT NULL, run INTEGER NOT NULL,
                   lease_ms INTEGER NOT NULL, unsynced_in_boot TEXT NOT NULL);
INSERT INTO state VALUES(0, 0, 0, 0, '');
CREATE TABLE past_runs(number INTEGER PRIMARY KEY, run INTEGER NOT NULL, last_position INTEGER NOT NULL);
CREATE TABLE heads(entity TEXT PRIMARY KEY, sequence INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE batches(position INTEGER PRIMARY KEY, entity TEXT NOT NULL, first INTEGER NOT NULL, count INTEGER NOT NULL,
                     origin TEXT NOT NULL, origin_id INTEGER NOT NULL, announcer INTEGER NOT NULL,
                     chunk INTEGER NOT NULL, time_ms INTEGER NOT NULL, checksum INTEGER NOT NULL, block BLOB NOT NULL);
CREATE TABLE failures(number INTEGER PRIMARY KEY, node TEXT NOT NULL, entity TEXT NOT NULL, key TEXT NOT NULL,
                      attempts INTEGER NOT NULL, reason TEXT NOT NULL, sequence INTEGER NOT NULL,
                      node_id INTEGER NOT NULL, time_ms INTEGER NOT NULL);
)";

constexpr const char* sqlite_durables = R"(
CREATE TABLE IF NOT EXISTS durables(name TEXT PRIMARY KEY, host TEXT NOT NULL, node_id INTEGER NOT NULL,
                                    entities TEXT NOT NULL, every INTEGER NOT NULL, history INTEGER NOT NULL,
                                    position INTEGER NOT NULL, heard_ms INTEGER NOT NULL) WITHOUT ROWID;
)";

constexpr std::uint64_t sqlite_page_bytes = 16384;
constexpr std::uint64_t free_pages_tolerated = 256;
/// Without this pause, bursts larger than --retain, or a disk with no room for the copy, would cost a vacuum at every
/// commit.
constexpr std::chrono::minutes pause_between_vacuums{1};

/// Changes whenever the machine starts. Empty if we cannot tell.
std::string boot_id() {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    return id;
}

}  // namespace

template <typename Work>
void SqliteStore::explained(const Work& work) {
    try {
        work();
    } catch (const sqlite::Error& error) {
        if (error.is_corruption() || error.is_mismatch()) file_.refuse_as_corrupt(error.what());
        file_.refuse(error.what());
    } catch (const InvalidInput& error) {
        file_.refuse_as_corrupt(error.what());
    }
}

SqliteStore::SqliteStore(const BrokerOptions& options)
    : file_(options.store), sync_(options.sync), commit_bytes_(commit_bytes_for(options.retain)) {
    explained([&] {
        database_.emplace(file_.path());
        create_or_check();
    });
}

void SqliteStore::create_or_check() {
    sqlite::Database& database = *database_;
    database.execute("PRAGMA trusted_schema=OFF; PRAGMA secure_delete=OFF; PRAGMA synchronous=FULL");
    if (database.number("PRAGMA page_count") == 0) {
        // The id is written before the switch to WAL, so that the file's own header says whose it is.
        database.execute("PRAGMA page_size=" + std::to_string(sqlite_page_bytes));
        database.in_transaction([&] {
            database.execute(std::string("PRAGMA application_id=") + std::to_string(StoreFile::application_id) +
                             "; PRAGMA user_version=" + std::to_string(first_format) + ';' + sqlite_schema);
        });
    }
    file_.check_version(database.number("PRAGMA user_version"));
    sqlite::Rows verdict = database.query("PRAGMA quick_check(1)");
    if (verdict.next() && verdict.text(0) != "ok") file_.refuse_as_corrupt(printable(verdict.text(0)));
}

RecoveredLog SqliteStore::begin_run(const RunStart& start) {
    RecoveredLog log;
    explained([&] {
        log = read_log();
        sqlite::Database& database = *database_;
        database.allow_checkpoint_on_close();
        database.execute("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL");
        database.execute("PRAGMA wal_autocheckpoint=" + std::to_string(2 * commit_bytes_ / sqlite_page_bytes) +
                         "; PRAGMA journal_size_limit=" + std::to_string(4 * commit_bytes_));
        database.in_transaction([&] { record_start(start, log); });
        if (sync_ == Sync::os) database.execute("PRAGMA synchronous=NORMAL");
    });
    return log;
}

RecoveredLog SqliteStore::read_log() {
    sqlite::Database& database = *database_;
    sqlite::Rows state = database.query("SELECT history, position, run, lease_ms FROM state");
    if (!state.next()) throw InvalidInput("its state is missing");
    RecoveredLog log{
        .history = state.number(0), .position = state.number(1), .earlier_lease = lease_of(state.number(3))};
    for (sqlite::Rows row = database.query("SELECT run, last_position FROM past_runs ORDER BY number"); row.next();) {
        log.runs.push_back({row.number(0), row.number(1)});
    }
    log.runs.push_back({state.number(2), log.position});
    for (sqlite::Rows row = database.query("SELECT entity, sequence FROM heads"); row.next();) {
        add_head(log, row.text(0), row.number(1));
    }
    for (sqlite::Rows row = database.query("SELECT * FROM batches ORDER BY position"); row.next();) {
        log.records.push_back({.position = row.number(0),
                               .batch = {row.text(1), row.number(2), row.number(3), row.text(4), row.number(5),
                                         std::make_shared<const std::string>(row.text(10))},
                               .announcer = row.number(6),
                               .chunk = row.number(7),
                               .time = WallTime(Millis(row.number(8)))});
        check_sum(log.records.back(), row.number(9));
    }
    for (sqlite::Rows row = database.query("SELECT * FROM failures ORDER BY number"); row.next();) {
        add_failure(log, {row.text(1), row.text(2), row.text(3), row.number(4), row.text(5), row.number(6),
                          row.number(7), WallTime(Millis(row.number(8)))});
    }
    if (database.number("PRAGMA user_version") >= format_with_durables) read_durables(log);
    if (log.history != 0 || !log.records.empty()) check_recovered(log);
    return log;
}

void SqliteStore::read_durables(RecoveredLog& log) {
    for (sqlite::Rows row = database_->query("SELECT * FROM durables"); row.next();) {
        add_durable(log, row.text(0),
                    {.host = row.text(1),
                     .id = row.number(2),
                     .every = row.number(4) != 0,
                     .history = row.number(5),
                     .cursor = row.number(6),
                     .last_heard = WallTime(Millis(row.number(7)))},
                    row.text(3));
    }
}

bool SqliteStore::machine_crash_may_have_lost_commits() {
    sqlite::Rows row = database_->query("SELECT unsynced_in_boot FROM state");
    return row.next() && !row.text(0).empty() && row.text(0) != boot_id();
}

void SqliteStore::record_start(const RunStart& start, RecoveredLog& log) {
    sqlite::Database& database = *database_;
    const bool crashed = machine_crash_may_have_lost_commits();
    if (start.new_history || log.history == 0 || crashed) {
        database.execute("DELETE FROM past_runs; DELETE FROM heads; DELETE FROM batches");
        log = {.history = start.unused_history,
               .failures = std::move(log.failures),
               .earlier_lease = log.earlier_lease,
               .durables = std::move(log.durables)};
        if (crashed) log.why_new_history = "the machine went down while the store was not synced";
    } else {
        database.run("INSERT INTO past_runs(run, last_position) VALUES(?, ?)", log.runs.back().run,
                     log.position.value());
        database.run("DELETE FROM past_runs WHERE number <= last_insert_rowid() - ?", past_runs_kept);
    }
    std::string unsynced_in = sync_ == Sync::os ? boot_id() : "";
    if (sync_ == Sync::os && unsynced_in.empty()) unsynced_in = "unknown";
    database.run("UPDATE state SET history=?, position=?, run=?, lease_ms=?, unsynced_in_boot=?", log.history,
                 log.position.value(), start.run, stored(std::max(start.lease, log.earlier_lease)), unsynced_in);
}

void SqliteStore::commit(const Commit& commit) {
    explained([&] {
        sqlite::Database& database = *database_;
        database.in_transaction([&] {
            // Trim first, so that the new rows take the pages that it frees.
            database.run("DELETE FROM batches WHERE position < ?", commit.keep_from.value());
            append(commit.records);
            add_failures(commit);
            write_durables(commit.durables);
            database.run("UPDATE state SET lease_ms=?1 WHERE lease_ms != ?1", stored(commit.longest_lease));
        });
    });
    give_back_free_pages();
}

void SqliteStore::append(const std::vector<Record>& records) {
    if (records.empty()) return;
    std::map<std::string_view, Sequence> heads;
    for (const Record& record : records) {
        if (record.forgetting) forget(*record.forgetting);
        const Batch& batch = record.batch;
        // A commit that reported an error may have reached the file all the same.
        database_->run("INSERT OR REPLACE INTO batches VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       record.position.value(), batch.entity, batch.first.value(), batch.count, batch.origin,
                       batch.origin_id, record.announcer.value(), record.chunk, stored(record.time),
                       checksum_of(record), sqlite::Blob{*batch.block});
        heads[batch.entity] = batch.last();
    }
    for (const auto& [entity, head] : heads)
        database_->run("INSERT OR REPLACE INTO heads VALUES(?, ?)", entity, head.value());
    database_->run("UPDATE state SET position=?", records.back().position.value());
}

bool SqliteStore::raise_format(std::uint32_t format) {
    if (database_->number("PRAGMA user_version") >= format) return false;
    database_->execute("PRAGMA user_version=" + std::to_string(format));
    return true;
}

void SqliteStore::write_durables(const DurableChanges& changes) {
    if (!changes.empty() && raise_format(format_with_durables)) database_->execute(sqlite_durables);
    for (const auto& [name, record] : changes) {
        if (!record) {
            database_->run("DELETE FROM durables WHERE name=?", name);
            continue;
        }
        database_->run("INSERT OR REPLACE INTO durables VALUES(?, ?, ?, ?, ?, ?, ?, ?)", name, record->host, record->id,
                       stored(record->entities), std::uint64_t{record->every}, record->history, record->cursor.value(),
                       stored(record->last_heard));
    }
}

void SqliteStore::forget(const Forgetting& forgetting) {
    raise_format(format_with_floor);
    for (const std::string& entity : forgetting.entities) database_->run("DELETE FROM heads WHERE entity=?", entity);
    database_->run("INSERT OR REPLACE INTO heads VALUES(?, ?)", floor_entity, forgetting.floor.value());
}

void SqliteStore::add_failures(const Commit& commit) {
    if (commit.failures.empty()) return;
    for (const Failure& failure : commit.failures) {
        database_->run("INSERT INTO failures VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?)", failure.node, failure.entity,
                       failure.key, failure.attempts, failure.reason, failure.sequence, failure.node_id,
                       stored(failure.time));
    }
    database_->run("DELETE FROM failures WHERE number <= last_insert_rowid() - ?", commit.keep_failures);
}

void SqliteStore::end_run() {
    explained([&] { database_->execute("PRAGMA synchronous=FULL; UPDATE state SET unsynced_in_boot=''"); });
}

/// Freed pages are reused, so there are many only after --retain was lowered or a new history began.
void SqliteStore::give_back_free_pages() {
    if (std::chrono::steady_clock::now() < next_vacuum_) return;
    try {
        const std::uint64_t free_pages = database_->number("PRAGMA freelist_count");
        if (free_pages < free_pages_tolerated || 3 * free_pages < database_->number("PRAGMA page_count")) return;
        next_vacuum_ = std::chrono::steady_clock::now() + pause_between_vacuums;
        database_->execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch (const sqlite::Error&) {
        // The commit stands, and a file that stays large loses nothing.
    }
}

}  // namespace wipecast::detail
