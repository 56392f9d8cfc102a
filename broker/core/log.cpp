#include "broker/core/log.hpp"

#include <algorithm>
#include <cassert>

namespace wipecast::detail {

const Record& Log::append(Record record, Entity& entity) {
    record.position = appended() + 1;
    record.batch.first = entity.numbered + 1;
    entity.numbered = record.batch.last();
    uncommitted_bytes_ += record.weight();
    entries_.push_back({.record = std::move(record), .entity = &entity});
    return entries_.back().record;
}

const Record* Log::next_for_store(std::uint64_t most_bytes) {
    if (given_ == appended() || given_bytes_ >= most_bytes) return nullptr;
    const Record& record = at(++given_).record;
    given_bytes_ += record.weight();
    return &record;
}

void Log::commit_next(Instant now) {
    assert(committed_ < given_);
    Entry& entry = entries_[++committed_ - first_];
    entry.accepted_at = now;
    entry.entity->head = entry.record.batch.last();
    entry.entity->batches.push_back(committed_);
    entry.record.forgetting.reset();
    given_bytes_ -= entry.record.weight();
    uncommitted_bytes_ -= entry.record.weight();
    committed_bytes_ += entry.record.weight();
}

std::optional<Secret> Log::trim_one(std::uint64_t retain) {
    if (committed_bytes_ <= retain || first_ >= committed_) return std::nullopt;
    const Entry& oldest = entries_.front();
    const Secret announcer = oldest.record.announcer;
    assert(oldest.entity->batches.front() == first_);
    oldest.entity->batches.pop_front();
    oldest.entity->last_trimmed_at = oldest.accepted_at;
    committed_bytes_ -= oldest.record.weight();
    entries_.pop_front();
    ++first_;
    return announcer;
}

const Log::Entry* Log::find(const Entity& entity, Sequence sequence) const {
    const auto position = std::partition_point(entity.batches.begin(), entity.batches.end(), [&](Position candidate) {
        return entries_[candidate - first_].record.batch.last() < sequence;
    });
    if (position == entity.batches.end()) return nullptr;
    const Entry& entry = entries_[*position - first_];
    return entry.record.batch.first <= sequence ? &entry : nullptr;
}

}  // namespace wipecast::detail
