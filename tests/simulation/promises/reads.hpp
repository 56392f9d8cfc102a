#pragma once

// The read rule: no read through a cache that begins after a write's receipt has settled returns an older value.
// On the writer's own node that holds as soon as `announce` has returned.

#include "tests/simulation/database.hpp"
#include "tests/simulation/world.hpp"

namespace wipecast::sim {

/// What a cache holds for one key.
struct Value {
    Version row = 0;
    Version shown_user = 0;  ///< Only for a page.
    std::size_t bytes = 0;
    Instant expires = never;  ///< The latest that a ttl allows.
    bool from_replica = false;
    bool uncommitted = false;             ///< Its loader said `dont_store`.
    mutable Instant differed_at = never;  ///< When verifying first found that the database had another.

    /// A page is no better than the user that it shows.
    void show(const Value& shown) {
        shown_user = shown.row;
        expires = std::min(expires, shown.expires);
        from_replica = from_replica || shown.from_replica;
        uncommitted = uncommitted || shown.uncommitted;
    }
};

/// The oldest value that a read may return, fixed when it begins.
class ReadFloor {
public:
    ReadFloor(EntityId entity, KeyId key, const Rows& settled, const Rows& announced_here)
        : entity_(entity), key_(key), settled_(value_in(settled)), announced_here_(value_in(announced_here)) {}

    void check(const std::string& node, const Value& value) const {
        check(node, value, settled_, promise::reads);
        check(node, value, announced_here_, promise::own_reads);
    }

private:
    [[nodiscard]] Value value_in(const Rows& rows) const {
        return {rows.at(entity_, key_), entity_ == page ? rows.at(user, user_shown_on(key_)) : 0};
    }

    void check(const std::string& node, const Value& value, const Value& floor, std::string_view rule) const {
        if (value.row >= floor.row && value.shown_user >= floor.shown_user) return;
        const bool own_row = value.row < floor.row;
        throw Violation(rule, node + " read " + name_of(entity_) + '/' + std::string(key_names[key_]) +
                                  (own_row ? " as of write " : " with its user as of write ") +
                                  std::to_string(own_row ? value.row : value.shown_user) + ", after write " +
                                  std::to_string(own_row ? floor.row : floor.shown_user));
    }

    EntityId entity_;
    KeyId key_;
    Value settled_;
    Value announced_here_;
};

}  // namespace wipecast::sim
