#include "node/core/backlog.hpp"

#include <cassert>
#include <utility>

#include <wipecast/limits.hpp>

namespace wipecast::detail {

Draft Backlog::new_draft(std::string_view entity) {
    Draft draft{.entity = std::string(entity), .outcome = new_outcome_()};
    volume_.bytes += draft.overhead();
    return draft;
}

Draft& Backlog::draft_of(std::string_view entity) {
    if (const auto found = open_by_entity_.find(entity); found != open_by_entity_.end()) return *found->second;
    check_entity(entity);
    open_.push_back(new_draft(entity));
    open_by_entity_.emplace(entity, &open_.back());
    return open_.back();
}

void Backlog::start_next(Draft& full) {
    sealed_.push_back(std::exchange(full, new_draft(full.entity)));
    full.block.reserve_all();
}

void Backlog::seal_all() {
    for (Draft& draft : open_) {
        recent_[quick_hash(draft.entity) % recent_.size()] = nullptr;
        sealed_.push_back(std::move(draft));
    }
    open_.clear();
    open_by_entity_.clear();
}

void Backlog::collapse(bool into_all) {
    seal_all();
    std::deque<Draft> drafts = std::exchange(sealed_, {});
    StringMap<Draft*> resets;
    volume_ = {};
    collapsed_ = 0;
    for (Draft& draft : drafts) {
        const std::size_t announcements = draft.count + draft.collapsed;
        const std::string_view entity = into_all ? built_in::all : std::string_view(draft.entity);
        const auto [position, is_new] = resets.try_emplace(std::string(entity));
        collapsed_ += announcements - (is_new ? 1 : 0);
        if (is_new) {
            // Keeping a reset from an earlier collapse stops tickets from following an ever longer chain.
            const bool keep =
                draft.entity == entity && draft.count == 1 && BlockReader(draft.block.view()).next().is_reset();
            sealed_.push_back({.entity = std::string(entity),
                               .count = 1,
                               .collapsed = announcements - 1,
                               .outcome = keep ? draft.outcome : new_outcome_()});
            position->second = &sealed_.back();
            sealed_.back().block.add(reset_code, {});
            ++volume_.events;
            volume_.bytes += sealed_.back().weight();
        } else {
            position->second->collapsed += announcements;
        }
        const std::shared_ptr<ChunkOutcome>& reset = position->second->outcome;
        if (draft.outcome == reset) continue;
        draft.outcome->follows = reset;
        reset->completions.splice(reset->completions.end(), draft.outcome->completions);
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
