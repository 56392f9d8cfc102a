#include "broker/store/store.hpp"

#include <sstream>

#include <wipecast/limits.hpp>

#include "broker/store/memory_store.hpp"
#include "broker/store/sqlite_store.hpp"
#include "lib/containers/quick_hash.hpp"
#include "lib/postgres/url.hpp"
#include "lib/text/utf8.hpp"
#include "lib/wire/block.hpp"
#ifdef WIPECAST_POSTGRES
#include "broker/store/postgres/postgres_store.hpp"
#endif

namespace wipecast::detail {

void check_store_name(const std::string& name) {
    const char* choices = "; use the path of a SQLite file, a postgresql:// URL, or memory";
    if (name.empty()) throw InvalidInput(std::string("the store's name is empty") + choices);
    if (postgres::is_url(name)) {
#ifdef WIPECAST_POSTGRES
        std::ignore = postgres::describe_url(name);
        return;
#else
        throw InvalidInput("this broker was built without PostgreSQL; install libpq's headers, and build it again",
                           Code::unsupported);
#endif
    }
    // As a file's name it would give each broker of a group a log of its own.
    if (postgres::is_meant_as_url(name)) throw InvalidInput("name a database as postgresql://USER@HOST:PORT/DATABASE");
    // What follows a scheme may hold a password.
    if (const std::size_t end = name.find("://"); end != std::string::npos) {
        throw InvalidInput("unknown kind of store " + quote(name.substr(0, end)) + choices);
    }
}

std::unique_ptr<Store> open_store(const BrokerOptions& options) {
    if (equal_ignoring_case(options.store, "memory")) return std::make_unique<MemoryStore>();
#ifdef WIPECAST_POSTGRES
    if (postgres::is_url(options.store)) return std::make_unique<postgres::PostgresStore>(options);
#endif
    return std::make_unique<SqliteStore>(options);
}

void check_recovered(const RecoveredLog& log) {
    if (log.history == 0 || log.records.size() > log.position) throw InvalidInput("its history is not whole");
    if (log.heads.size() > limits::max_entities_per_broker + built_in::entities.size()) {
        throw InvalidInput("it has too many entities");
    }
    for (const auto& [entity, head] : log.heads) check_entity(entity);
    std::map<std::string_view, Sequence> reached;
    Position position = log.position - log.records.size();
    for (const Record& record : log.records) {
        const Batch& batch = record.batch;
        const auto [last, is_first] = reached.try_emplace(batch.entity, batch.first - 1);
        if (record.position != ++position || batch.first == 0 || batch.first != last->second + 1) {
            throw InvalidInput("batch " + std::to_string(position.value()) + " is missing or out of order");
        }
        check_block(*batch.block, batch.count);
        last->second = batch.last();
    }
    for (const auto& [entity, last] : reached) {
        const auto head = log.heads.find(std::string(entity));
        if (head == log.heads.end() || head->second != last) {
            throw InvalidInput("the last events of " + quote(entity) + " are missing");
        }
    }
}

void add_head(RecoveredLog& log, std::string entity, Sequence head) {
    (entity == floor_entity ? log.floor : log.heads[std::move(entity)]) = head;
}

void add_failure(RecoveredLog& log, Failure failure) {
    for (std::string* text : {&failure.node, &failure.entity, &failure.key, &failure.reason}) {
        *text = fit_text(*text, limits::max_key_bytes);
    }
    log.failures.push_back(std::move(failure));
}

std::string stored(const std::vector<std::string>& entities) {
    std::string text;
    for (const std::string& entity : entities) text += entity + '\n';
    return text;
}

void add_durable(RecoveredLog& log, const std::string& name, DurableRecord record, const std::string& entities) {
    std::istringstream lines(entities);
    for (std::string entity; std::getline(lines, entity);) record.entities.push_back(std::move(entity));
    if (name.empty() || name.size() > limits::max_name_bytes || !is_utf8(name) ||
        record.entities.size() > limits::max_entities_per_durable_node ||
        !std::ranges::all_of(record.entities, is_entity)) {
        throw InvalidInput("the record of the durable node " + quote(name) + " is damaged");
    }
    std::ranges::sort(record.entities);
    record.host = fit_text(record.host, limits::max_name_bytes);
    // The log may yet grow past a cursor that is beyond it now.
    if (record.history == log.history && record.cursor > log.position) record.history = 0;
    log.durables[name] = std::move(record);
}

std::uint64_t checksum_of(const Record& record) {
    const Batch& batch = record.batch;
    std::string fields = batch.entity + '\0' + batch.origin;
    for (const std::uint64_t number :
         {record.position.value(), batch.first.value(), batch.count, batch.origin_id, record.announcer.value(),
          record.chunk, static_cast<std::uint64_t>(record.time.time_since_epoch().count())}) {
        fields += '\0' + std::to_string(number);
    }
    return XXH3_64bits_withSeed(batch.block->data(), batch.block->size(), XXH3_64bits(fields.data(), fields.size()));
}

void check_sum(const Record& record, std::uint64_t checksum) {
    if (checksum_of(record) != checksum) {
        throw InvalidInput("batch " + std::to_string(record.position.value()) + " fails its checksum");
    }
}

Millis lease_of(std::uint64_t stored_lease) {
    if (stored_lease > stored(std::chrono::hours(24))) throw InvalidInput("its lease is out of range");
    return Millis(stored_lease);
}

}  // namespace wipecast::detail
