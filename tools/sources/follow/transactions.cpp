#include "tools/sources/follow/transactions.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::sources {
namespace {

using pgoutput::Cell;
using pgoutput::RowChange;

/// A vector may have room for twice its elements.
std::size_t bytes_of(const KeyChange& change) { return 2 * sizeof change + change.key.size(); }

std::size_t bytes_of(const Transaction& transaction) {
    std::size_t bytes = sizeof transaction;
    for (const KeyChange& change : transaction.changes) bytes += bytes_of(change);
    return bytes;
}

bool can_travel(const Cell& cell) {
    if (cell.kind != Cell::Kind::text) return cell.kind == Cell::Kind::null;
    return cell.text.size() <= limits::max_key_bytes &&
           (detail::is_plain_ascii(cell.text) ||
            (cell.text.find('\0') == std::string_view::npos && detail::is_utf8(cell.text)));
}

/// What `key::text` gives, if that is not what was printed.
std::optional<std::string> other_spelling(const Cell& cell, KeyType type) {
    if (cell.kind != Cell::Kind::text) return std::nullopt;
    std::string text(cell.text);
    if (type == KeyType::padded) text.erase(text.find_last_not_of(' ') + 1);
    if (type == KeyType::boolean) text = text == "t" ? "true" : "false";
    if (type == KeyType::inet && text.find('/') == std::string::npos) {
        text += text.find(':') == std::string::npos ? "/32" : "/128";
    }
    if (text == cell.text || text.size() > limits::max_key_bytes) return std::nullopt;
    return text;
}

}  // namespace

void Transactions::set_routes(Routes routes) {
    if (routes == routes_) return;
    routes_ = std::move(routes);
    for (auto& [oid, table] : tables_) find_targets(oid, table);
}

void Transactions::distrust(EntityIndex entity) {
    if (open_ && open_->has_written) open_->transaction.resets.insert(entity);
    for (Transaction& transaction : held_) {
        held_bytes_ -= bytes_of(transaction);
        transaction.resets.insert(entity);
        std::erase_if(transaction.changes, [&](const KeyChange& change) { return change.entity == entity; });
        held_bytes_ += bytes_of(transaction);
    }
}

void Transactions::take(const pgoutput::Message& message) {
    if (const auto* row = std::get_if<RowChange>(&message)) {
        on_row(*row);
    } else if (const auto* begin = std::get_if<pgoutput::Begin>(&message)) {
        if (open_) throw InvalidInput("a replication message begins a transaction inside another");
        open_ = Open{.transaction = {.xid = begin->xid}};
    } else if (std::holds_alternative<pgoutput::Commit>(message)) {
        on_commit();
    } else if (const auto* relation = std::get_if<pgoutput::Relation>(&message)) {
        on_relation(*relation);
    } else if (const auto* truncate = std::get_if<pgoutput::Truncate>(&message)) {
        on_truncate(*truncate);
    }
}

std::vector<Transaction> Transactions::release(const Snapshot& snapshot) {
    std::vector<Transaction> visible;
    for (Transaction& transaction : std::exchange(held_, {})) {
        const bool is_visible = snapshot.shows(transaction.xid);
        if (is_visible) held_bytes_ -= bytes_of(transaction);
        (is_visible ? visible : held_).push_back(std::move(transaction));
    }
    return visible;
}

std::uint64_t Transactions::backlog() const {
    std::uint64_t count = open_ ? open_->rows : 0;
    for (const Transaction& transaction : held_) count += transaction.changes.size() + transaction.resets.size();
    return count;
}

void Transactions::on_relation(const pgoutput::Relation& relation) {
    Table& table = tables_[relation.table];
    table.columns.clear();
    for (const auto& column : relation.columns) table.columns.push_back({std::string(column.name), column.is_identity});
    find_targets(relation.table, table);
}

void Transactions::find_targets(pgoutput::Oid oid, Table& table) const {
    table.targets.clear();
    const auto routes = routes_.find(oid);
    if (routes == routes_.end()) return;
    for (const Route& route : routes->second) {
        Target& target = table.targets.emplace_back(Target{.route = route});
        const auto column = std::ranges::find(table.columns, route.column, &Column::name);
        if (column == table.columns.end()) continue;
        target.position = static_cast<std::size_t>(column - table.columns.begin());
        target.is_identity = column->is_identity;
    }
}

void Transactions::on_row(const RowChange& row) {
    Open& current = open();
    current.has_written = true;
    const auto table = tables_.find(row.table);
    if (table == tables_.end()) throw InvalidInput("a replication message has a row of a table that was not described");
    if (table->second.targets.empty()) return;

    std::set<EntityIndex>& resets = current.transaction.resets;
    const bool is_bulk = ++current.rows > reset_above_ || held_bytes_ + current.bytes > max_bytes;
    if (is_bulk && !current.transaction.changes.empty()) {
        for (const KeyChange& change : std::exchange(current.transaction.changes, {})) resets.insert(change.entity);
    }
    for (const Target& target : table->second.targets) {
        if (resets.contains(target.route.entity)) continue;
        if (is_bulk || !add_row(target, row)) resets.insert(target.route.entity);
    }
}

bool Transactions::add_row(const Target& target, const RowChange& row) {
    if (!target.position || (row.kind != RowChange::Kind::insert && !target.is_identity)) return false;
    std::optional<Cell> before = row.old_row ? row.old_row->at(*target.position) : Cell{};
    std::optional<Cell> after = row.new_row ? row.new_row->at(*target.position) : Cell{};
    if (!before || !after) return false;
    if (row.kind == RowChange::Kind::update) {
        // The old key comes only if it has changed or is toasted, and a toasted one is not repeated.
        if (!row.old_row) before = after;
        if (after->kind == Cell::Kind::unchanged) after = before;
    }
    if (!can_travel(*before) || !can_travel(*after)) return false;

    const auto key_of = [](const Cell& cell) { return cell.kind == Cell::Kind::text ? Key(cell.text) : std::nullopt; };
    const Route& route = target.route;
    add_keys(route.entity, key_of(*before), key_of(*after));
    if (route.type != KeyType::other) {
        add_keys(route.entity, other_spelling(*before, route.type), other_spelling(*after, route.type));
    }
    return true;
}

void Transactions::add_keys(EntityIndex entity, Key old_key, Key new_key) {
    const auto add = [&](Action action, std::string_view key) {
        open_->bytes += bytes_of(open_->transaction.changes.emplace_back(KeyChange{std::string(key), entity, action}));
    };
    if (old_key) add(old_key == new_key ? Action::update : Action::drop, *old_key);
    if (new_key && new_key != old_key) add(Action::create, *new_key);
}

void Transactions::on_truncate(const pgoutput::Truncate& truncate) {
    Open& current = open();
    current.has_written = true;
    for (const pgoutput::Oid table : truncate.tables) {
        const auto routes = routes_.find(table);
        if (routes == routes_.end()) continue;
        for (const Route& route : routes->second) current.transaction.resets.insert(route.entity);
    }
}

void Transactions::on_commit() {
    if (open().has_written) {
        Transaction& done = held_.emplace_back(std::move(open_->transaction));
        std::erase_if(done.changes, [&](const KeyChange& change) { return done.resets.contains(change.entity); });
        if (!done.resets.empty()) done.changes.shrink_to_fit();
        held_bytes_ += bytes_of(done);
    }
    open_.reset();
}

Transactions::Open& Transactions::open() {
    if (!open_) throw InvalidInput("a replication message is outside any transaction");
    return *open_;
}

}  // namespace wipecast::sources
