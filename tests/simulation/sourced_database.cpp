#include "tests/simulation/sourced_database.hpp"

#include <utility>

namespace wipecast::sim {

SourcedDatabase::SourcedDatabase(Stage& stage) : stage_(&stage) {
    for (const Guard& guard : stage.mix.guards) {
        logs_.push_back({.source = guard.source, .unfed = EntitySet().set(cube, stage.mix.cube_is_unfed)});
    }
    if (!stage.mix.broker.guards.empty()) begin_to_hold();
}

void SourcedDatabase::begin_to_hold() {
    guards_hold_ = true;
    std::vector<std::string> sources;
    sources.reserve(logs_.size());
    for (const CommitLog& log : logs_) sources.push_back(log.source);
    stage_->vouching.begin(sources, stage_->mix.lease() + stage_->mix.guards.front().max_lag);
    promise(due_, every_entity);
}

void SourcedDatabase::follow(Node& node) {
    for (const CommitLog& log : logs_) followers_.emplace_back(*stage_, node, log);
}

std::vector<Follower*> SourcedDatabase::followers() {
    std::vector<Follower*> open;
    for (Follower& follower : followers_) {
        if (follower.node().open()) open.push_back(&follower);
    }
    return open;
}

void SourcedDatabase::wake_followers() {
    for (Follower* follower : followers()) follower->wake();
}

void SourcedDatabase::commit(EntityId entity, KeyId key, Duration invisible_for, Step on_visible) {
    World& world = stage_->world;
    CommitLog& log = logs_[key % logs_.size()];
    CommitLog::Commit& commit = log.commits.emplace_back(CommitLog::Commit{{entity, key}, !log.unfed[entity]});
    wake_followers();
    world.after(invisible_for,
                [this, &world, &log, &commit, position = log.commits.size() - 1, on_visible = std::move(on_visible)] {
                    commit.write = stage_->database.commit(commit.write);
                    commit.visible = true;
                    visible_.raise(commit.write);
                    world.log("", [&] {
                        return "commit " + std::to_string(position) + " of " + log.source + " is visible, as write " +
                               std::to_string(commit.write.version) + " of " + name_of(commit.write.entity);
                    });
                    world.after(stage_->mix.lease() + stage_->mix.guards.front().max_lag, [this, &commit] {
                        due_.raise(commit.write);
                        if (guards_hold_) promise(due_, every_entity);
                    });
                    wake_followers();
                    if (on_visible) on_visible();
                });
}

void SourcedDatabase::on_guards_loaded() {
    stage_->world.saw(Seen::late_guards);
    stage_->world.after(stage_->mix.lease(), [this] { begin_to_hold(); });
}

void SourcedDatabase::promise(const Rows& rows, EntitySet entities) {
    for (const EntityId entity : guarded_entities) {
        for (KeyId key = 0; key < key_count && entities[entity]; ++key) {
            stage_->database.settled.raise({.entity = entity, .key = key, .version = rows.at(entity, key)});
        }
    }
    stage_->ledger.touch();
}

Claim SourcedDatabase::sync(Node& node, EntitySet entities) {
    return node.sync(entities, [this, entities, rows = visible_, guarded = guards_hold_,
                                began = stage_->world.now()](const Receipt& receipt) {
        if (receipt.state == Receipt::State::refused && guarded) throw Violation(promise::liveness, receipt.reason);
        if (!receipt.settled()) return;
        stage_->world.saw(receipt.code == Code::source_lagging ? Seen::fenced_syncs : Seen::clean_syncs);
        for (const EntityId entity : guarded_entities) {
            if (entities[entity]) stage_->vouching.on_synced(entity, began);
        }
        promise(rows, entities);
    });
}

void SourcedDatabase::change_table(EntityId entity, Duration unfed_for) {
    CommitLog& log = logs_[stage_->world.random().below(logs_.size())];
    if (log.unfed[entity]) return;
    stage_->world.saw(Seen::changed_tables);
    stage_->world.log("", [&] { return "FAULT " + log.source + " misses the commits of " + name_of(entity); });
    log.unfed.set(entity);
    ++log.fingerprints[entity];
    stage_->world.after(unfed_for, [this, &log, entity] {
        log.unfed.reset(entity);
        wake_followers();
    });
}

void SourcedDatabase::heal() {
    for (CommitLog& log : logs_) log.unfed.reset();
    wake_followers();
}

}  // namespace wipecast::sim
