#include "tests/simulation/follower.hpp"

#include <algorithm>

namespace wipecast::sim {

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
    held_.clear();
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
    if (!position_) position_ = end;
    // It reads as far as the oldest marker, and leaves the rest for its next turn.
    for (; *position_ < (markers_.empty() ? end : markers_.front().position); ++*position_) {
        if (log_->commits[*position_].streamed) held_.push_back(*position_);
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

void Follower::announce_visible() {
    std::erase_if(held_, [&](std::size_t position) {
        const CommitLog::Commit& commit = log_->commits[position];
        if (!commit.visible) {
            stage_->world.saw(Seen::commits_held);
            return false;
        }
        node_->process().log([&] { return "announces commit " + std::to_string(position) + " of " + log_->source; });
        node_->use_core([&](NodeCore& core) {
            core.announce(entity_names[commit.write.entity], {.key = key_names[commit.write.key]});
        });
        return true;
    });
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
        const auto earlier = log_->commits.begin() + static_cast<std::ptrdiff_t>(*table.ready_after);
        table.covered = std::all_of(log_->commits.begin(), earlier, [](const auto& commit) { return commit.visible; });
        if (!table.covered) {
            set_coverage(entity, "it waits for earlier transactions");
            continue;
        }
        node_->process().log([&] { return "covers " + name_of(entity) + " for " + log_->source; });
        set_coverage(entity, "");
    }
}

}  // namespace wipecast::sim
