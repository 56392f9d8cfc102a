#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <wipecast/event.hpp>

#include "tools/sources/follow/pgoutput.hpp"
#include "tools/sources/follow/snapshot.hpp"

namespace wipecast::sources {

/// An entity's place in the follower's list of them.
using EntityIndex = std::uint16_t;

/// For these types `key::text` differs from what PostgreSQL prints, and both are announced, as the triggers do.
enum class KeyType : std::uint8_t { other, padded, boolean, inet };

/// A table's rows are an entity's, under the values of this column.
struct Route {
    EntityIndex entity = 0;
    std::string column{};
    KeyType type = KeyType::other;

    bool operator==(const Route&) const = default;
};
using Routes = std::unordered_map<pgoutput::Oid, std::vector<Route>>;

struct KeyChange {
    std::string key{};
    EntityIndex entity = 0;
    Action action = Action::update;
};

struct Transaction {
    std::uint32_t xid = 0;
    std::vector<KeyChange> changes{};
    std::set<EntityIndex> resets{};  ///< At the commit, `changes` has none of these entities.
};

/// Turns the log's messages into events, and holds each transaction until a snapshot shows it: the log has a commit
/// before other sessions do, and a cache that reloaded in between would keep the old row.
/// Whatever leaves a row's key in doubt resets its entity. It does no I/O.
/// Errors: InvalidInput for a message out of its place.
class Transactions {
public:
    /// A transaction that would take the keys in hand beyond this becomes a reset.
    static constexpr std::size_t max_bytes = std::size_t{16} << 20;

    /// So does one that changes more than `reset_above` followed rows.
    explicit Transactions(std::uint64_t reset_above) : reset_above_(reset_above) {}

    void set_routes(Routes routes);
    /// The transactions in hand were read under routes that were wrong for `entity`, so each resets it.
    void distrust(EntityIndex entity);

    void take(const pgoutput::Message& message);
    /// Hands over the committed transactions that `snapshot` shows, in the order of the log.
    [[nodiscard]] std::vector<Transaction> release(const Snapshot& snapshot);

    /// How many transactions have committed, and wait for a snapshot.
    [[nodiscard]] std::size_t held() const { return held_.size(); }
    [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }
    /// How many events wait, those of the transaction that is being read included.
    [[nodiscard]] std::uint64_t backlog() const;

private:
    struct Column {
        std::string name{};
        bool is_identity = false;
    };
    struct Target {
        Route route{};
        std::optional<std::size_t> position{};
        bool is_identity = false;
    };
    struct Table {
        std::vector<Column> columns{};
        std::vector<Target> targets{};
    };
    struct Open {
        Transaction transaction{};
        std::uint64_t rows = 0;
        std::size_t bytes = 0;
        bool has_written = false;  ///< To any published table, since we may learn later that we follow it.
    };
    using Key = std::optional<std::string_view>;

    void on_relation(const pgoutput::Relation& relation);
    void on_row(const pgoutput::RowChange& row);
    void on_truncate(const pgoutput::Truncate& truncate);
    void on_commit();
    void find_targets(pgoutput::Oid oid, Table& table) const;
    /// False if the row's keys cannot be known, or cannot travel.
    [[nodiscard]] bool add_row(const Target& target, const pgoutput::RowChange& row);
    void add_keys(EntityIndex entity, Key old_key, Key new_key);
    [[nodiscard]] Open& open();

    std::uint64_t reset_above_;
    Routes routes_;
    std::unordered_map<pgoutput::Oid, Table> tables_;
    std::optional<Open> open_;
    std::vector<Transaction> held_;
    std::size_t held_bytes_ = 0;
};

}  // namespace wipecast::sources
