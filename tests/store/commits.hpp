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

}  // namespace wipecast::test
