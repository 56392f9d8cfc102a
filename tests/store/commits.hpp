#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/store/store.hpp"
#include "lib/wire/block.hpp"

namespace wipecast::test {

inline detail::RunStart run_number(std::uint64_t run, detail::Millis lease = detail::Millis(1000)) {
    return {.run = run, .unused_history = 100 + run, .lease = lease, .lease_id = 200 + run};
}

/// One event of "cube", whose sequence is its position. The ids need all 64 bits.
inline detail::Record record_at(detail::Position position) {
    detail::BlockWriter block;
    block.add(1, "key-" + std::to_string(position.value()));
    return {.position = position,
            .batch = {"cube", position.value(), 1, "etl-1", UINT64_MAX - 1,
                      std::make_shared<const std::string>(block.view())},
            .announcer = UINT64_MAX - 2,
            .chunk = position.value() + 10,
            .time = WallTime(detail::Millis(5000 + position.value()))};
}

inline detail::Commit commit_of(detail::Position first, detail::Position last) {
    detail::Commit commit{.keep_failures = 2, .longest_lease = detail::Millis(1000)};
    for (detail::Position position = first; position <= last; ++position) commit.records.push_back(record_at(position));
    return commit;
}

/// The keys of all the events, each followed by a space.
inline std::string keys_in(const std::vector<detail::Record>& records) {
    std::string keys;
    for (const detail::Record& record : records) {
        for (detail::BlockReader block(*record.batch.block); !block.done();)
            keys += std::string(block.next().key) + ' ';
    }
    return keys;
}

/// A durable node with its cursor in the first run's history.
inline detail::DurableRecord durable_at(detail::Position cursor) {
    return {.host = "hôte",
            .id = UINT64_MAX - 3,
            .entities = {"cube", "größe"},
            .history = run_number(1).unused_history,
            .cursor = cursor,
            .last_heard = WallTime(detail::Millis(7000))};
}

inline detail::Commit commit_of(detail::DurableChanges durables, std::uint64_t version = 0) {
    detail::Commit commit = commit_of(1, 0);
    commit.durables = std::move(durables);
    commit.durables_version = version;
    return commit;
}

/// A commit that sets off the forgetting of an entity, and so needs format 2.
inline detail::Commit forgetting_at(detail::Position position) {
    detail::Commit commit = commit_of(position, position);
    commit.records[0].forgetting = std::make_shared<const detail::Forgetting>(detail::Forgetting{{"table"}, 1});
    return commit;
}

using Register = decltype(detail::RecoveredLog::durables);

}  // namespace wipecast::test
