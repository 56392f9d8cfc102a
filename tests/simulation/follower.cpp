#include "tests/simulation/follower.hpp"

#include <algorithm>

namespace wipecast::sim {
namespace {

namespace pgoutput = sources::pgoutput;

/// The lower 32 bits wrap round in every run.
std::uint64_t xid_of(std::size_t position) { return (std::uint64_t{1} << 32) - 5 + position; }

}  // namespace

Follower::Follower(Stage& stage, Node& node, const CommitLog& log) : stage_(&stage), node_(&node), log_(&log) {
    node.use_core([&](NodeCore& core) { core.sources().open(log.source, [this] { wake(); }); });
    wake();
}

void Follower::wake() {
    if (node_->crashed() || std::exchange(turn_due_, true)) return;
    Random& random = stage_->world.random();
    Duration delay = random.skewed(stage_->mix.latency);
    if (!stage_->healed) {
        delay += std::max(stalled_until_ - stage_->world.now(), random.up_to(stage_->mix.follower_delay));
    }
    node_->process().after(delay, [this] {
        turn_due_ = false;
        if (node_->open()) turn();
    });
}

void Follower::lose_slot(Duration downtime) {
    stage_->world.saw(Seen::lost_slots);
    node_->process().log([] { return "FAULT loses its slot"; });
    position_.reset();
    markers_.clear();
    stall(downtime);
    const bool says_so = stage_->world.random().percent(50);
    for (EntityId entity = 0; entity < entity_count; ++entity) {
        if (says_so && tables_[entity].covered) set_coverage(entity, "it lost its slot");
        tables_[entity] = {};
    }
    wake();
}

void Follower::turn() {
    const std::size_t end = log_->commits.size();
    if (!position_) make_slot();
    // It reads as far as the oldest marker, and leaves the rest for its next turn.
    for (; *position_ < (markers_.empty() ? end : markers_.front().position); ++*position_) {
        if (log_->commits[*position_].streamed) stream(*position_);
    }
    announce_visible();
    check_tables();
    node_->use_core([&](NodeCore& core) {
        if (!markers_.empty()) {
            core.sources().vouch(log_->source, markers_.front().mark);
            vouched_ = markers_.front().taken;
            markers_.pop_front();
        }
        for (const EntityId entity : guarded_entities) {
            if (vouched_ && tables_[entity].covered) stage_->vouching.on_vouched(log_->source, entity, *vouched_);
        }
        if (const std::optional<Mark> mark = core.sources().take_mark(log_->source))
            markers_.push_back({*mark, end, stage_->world.now()});
    });
    if (!markers_.empty() || *position_ < end) wake();
}

void Follower::make_slot() {
    position_ = log_->commits.size();
    transactions_.emplace(1);
    sources::Routes routes;
    for (const EntityId entity : guarded_entities) {
        const auto table = static_cast<pgoutput::Oid>(entity);
        routes[table] = {{.entity = static_cast<sources::EntityIndex>(entity), .column = "id"}};
        transactions_->take(pgoutput::Relation{table, {{.name = "id", .is_identity = true}}});
    }
    transactions_->set_routes(std::move(routes));
}

void Follower::stream(std::size_t position) {
    const Write& write = log_->commits[position].write;
    const std::string cell = std::string("t\0\0\0\1", 5).append(key_names[write.key]);
    const pgoutput::RowChange row{.kind = pgoutput::RowChange::Kind::update,
                                  .table = static_cast<pgoutput::Oid>(write.entity),
                                  .new_row = pgoutput::Tuple{1, cell}};
    transactions_->take(pgoutput::Begin{static_cast<std::uint32_t>(xid_of(position))});
    // Now and then it has too many rows, and becomes a reset.
    for (int rows = position % 8 == 0 ? 2 : 1; rows > 0; --rows) transactions_->take(row);
    transactions_->take(pgoutput::Commit{});
}

sources::Snapshot Follower::snapshot() const {
    const std::deque<CommitLog::Commit>& commits = log_->commits;
    std::size_t end = commits.size();
    while (end > 0 && !commits[end - 1].visible) --end;
    std::size_t first = end;
    std::string running;
    for (std::size_t position = 0; position < end; ++position) {
        if (commits[position].visible) continue;
        first = std::min(first, position);
        running += (running.empty() ? "" : ",") + std::to_string(xid_of(position));
    }
    return sources::Snapshot(std::to_string(xid_of(first)) + ':' + std::to_string(xid_of(end)) + ':' + running);
}

void Follower::announce_visible() {
    if (transactions_->held() == 0) return;
    for (const sources::Transaction& transaction : transactions_->release(snapshot())) {
        node_->process().log(
            [&] { return "announces transaction " + std::to_string(transaction.xid) + " of " + log_->source; });
        node_->use_core([&](NodeCore& core) {
            for (const EntityId entity : transaction.resets) core.announce(entity_names[entity], {.code = reset_code});
            for (const sources::KeyChange& change : transaction.changes) {
                core.announce(entity_names[change.entity], {.key = change.key});
            }
        });
    }
    stage_->world.saw(Seen::commits_held, transactions_->held());
}

void Follower::set_coverage(EntityId entity, const char* trouble) {
    node_->use_core([&](NodeCore& core) { core.sources().set_coverage(log_->source, entity_names[entity], trouble); });
}

void Follower::check_tables() {
    for (const EntityId entity : guarded_entities) {
        Table& table = tables_[entity];
        // An entity that no table has ever fed is not even named.
        if (log_->unfed[entity] && log_->fingerprints[entity] == 0) continue;
        if (log_->unfed[entity] || table.fingerprint != log_->fingerprints[entity]) {
            table = {.fingerprint = log_->fingerprints[entity]};
            set_coverage(entity, "its table has changed");
        }
        if (table.covered || log_->unfed[entity]) continue;
        if (!table.ready_after) table.ready_after = log_->commits.size();
        table.covered = snapshot().xmin() >= xid_of(*table.ready_after);
        if (!table.covered) {
            set_coverage(entity, "it waits for earlier transactions");
            continue;
        }
        node_->process().log([&] { return "covers " + name_of(entity) + " for " + log_->source; });
        set_coverage(entity, "");
    }
}

}  // namespace wipecast::sim
