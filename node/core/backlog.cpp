#include "node/core/backlog.hpp"

#include <cassert>
#include <utility>

#include <wipecast/limits.hpp>

namespace wipecast::detail {

Draft Backlog::new_draft(std::string_view entity) const {
    return {.entity = std::string(entity), .outcome = new_outcome_()};
}

Draft& Backlog::draft_of(std::string_view entity) {
    if (const auto found = open_by_entity_.find(entity); found != open_by_entity_.end()) return *found->second;
    check_entity(entity);
    open_.push_back(new_draft(entity));
    volume_.bytes += open_.back().overhead();
    open_by_entity_.emplace(entity, &open_.back());
    return open_.back();
}

void Backlog::start_next(Draft& full) {
    Draft next = new_draft(full.entity);
    next.block.reserve_all();
    sealed_.push_back(std::move(full));
    full = std::move(next);
    volume_.bytes += full.overhead();
}

void Backlog::seal_all() {
    for (; !open_.empty(); open_.pop_front()) {
        Draft& draft = open_.front();
        // A draft is empty if there was no memory for its first event.
        const Draft& kept = draft.count == 0 ? draft : sealed_.emplace_back(std::move(draft));
        if (kept.count == 0) volume_.bytes -= kept.overhead();
        recent_[quick_hash(kept.entity) % recent_.size()] = nullptr;
        const auto indexed = open_by_entity_.find(kept.entity);
        if (indexed != open_by_entity_.end() && indexed->second == &open_.front()) open_by_entity_.erase(indexed);
    }
}

void Backlog::collapse(bool into_all) {
    seal_all();
    const auto entity_of = [&](const Draft& draft) {
        return into_all ? built_in::all : std::string_view(draft.entity);
    };
    std::deque<Draft> resets;
    StringMap<Draft*> by_entity;
    for (const Draft& draft : sealed_) {
        const std::string_view entity = entity_of(draft);
        const std::size_t announcements = draft.count + draft.collapsed;
        const auto [position, is_new] = by_entity.try_emplace(std::string(entity));
        if (!is_new) {
            position->second->collapsed += announcements;
            continue;
        }
        // Keeping a reset from an earlier collapse stops tickets from following an ever longer chain.
        const bool keep =
            draft.entity == entity && draft.count == 1 && BlockReader(draft.block.view()).next().is_reset();
        resets.push_back({.entity = std::string(entity),
                          .count = 1,
                          .collapsed = announcements - 1,
                          .outcome = keep ? draft.outcome : new_outcome_()});
        position->second = &resets.back();
        resets.back().block.add(reset_code, {});
    }

    // Nothing has changed so far, and nothing from here on needs memory.
    for (const Draft& draft : sealed_) {
        const std::shared_ptr<ChunkOutcome>& reset = by_entity.find(entity_of(draft))->second->outcome;
        if (draft.outcome == reset) continue;
        draft.outcome->follows = reset;
        reset->completions.splice(reset->completions.end(), draft.outcome->completions);
    }
    sealed_.swap(resets);
    volume_ = {.events = sealed_.size()};
    collapsed_ = 0;
    for (const Draft& reset : sealed_) {
        volume_.bytes += reset.weight();
        collapsed_ += reset.collapsed;
    }
}

Draft Backlog::take() {
    assert(!sealed_.empty() && volume_.bytes >= sealed_.front().weight());
    Draft draft = std::move(sealed_.front());
    sealed_.pop_front();
    volume_.events -= draft.count;
    volume_.bytes -= draft.weight();
    collapsed_ -= draft.collapsed;
    return draft;
}

}  // namespace wipecast::detail
