#pragma once

#include <cstdint>

#include "tests/simulation/schema.hpp"

namespace wipecast::sim {

using Version = std::uint64_t;

/// One change to the database, and the announcement that tells of it. A reset changes every key of its entity, and
/// anything built in changes every row.
struct Write {
    EntityId entity = 0;
    KeyId key = 0;
    bool reset = false;
    Version version = 0;
};

/// A version for each row.
class Rows {
public:
    [[nodiscard]] Version at(EntityId entity, KeyId key) const { return versions_[entity][key]; }

    void raise(const Write& write) {
        for (EntityId entity = 0; entity < entity_count; ++entity) {
            for (KeyId key = 0; key < key_count; ++key) {
                if (built_ins[write.entity] || (entity == write.entity && (write.reset || key == write.key))) {
                    versions_[entity][key] = std::max(versions_[entity][key], write.version);
                }
            }
        }
    }

private:
    PerEntity<std::array<Version, key_count>> versions_{};
};

struct Database {
    Rows rows{};
    Rows settled{};  ///< What the writes with a settled receipt have made of them.
    Version last_version = 0;

    [[nodiscard]] Write commit(Write write) {
        write.version = ++last_version;
        rows.raise(write);
        return write;
    }
};

}  // namespace wipecast::sim
