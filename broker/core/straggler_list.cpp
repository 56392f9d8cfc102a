#include "broker/core/straggler_list.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include <wipecast/limits.hpp>

namespace wipecast::detail {

StragglerList::Handle StragglerList::add(StragglerRange range) {
    shared_.reset();
    assert(range.first <= range.last);
    earliest_last_ = std::min(earliest_last_, range.last);
    const Sequence first = range.first;
    return by_first_.emplace(first, std::move(range));
}

void StragglerList::close(Handle range, Sequence last) {
    shared_.reset();
    earliest_last_ = std::min(earliest_last_, last);
    range->second.last = last;
}

void StragglerList::erase(Handle range) {
    shared_.reset();
    by_first_.erase(range);
}

void StragglerList::forget_before(Sequence sequence) {
    if (earliest_last_ >= sequence) return;
    shared_.reset();
    earliest_last_ = open;
    std::erase_if(by_first_, [&](const auto& entry) { return entry.second.last < sequence; });
    for (const auto& [first, range] : by_first_) earliest_last_ = std::min(earliest_last_, range.last);
}

StragglerRanges StragglerList::covering(Sequence first, Sequence last) {
    if (by_first_.empty() || by_first_.begin()->first > last) return nullptr;
    if (shared_ && last <= shared_through_) return shared_;
    std::vector<StragglerRange> ranges;
    std::size_t bytes = 0;
    shared_through_ = open;
    bool is_cut = false;
    for (const auto& [begins, range] : by_first_) {
        if (range.last < first) continue;
        // The cache behind an absent node may be serving, so those have room kept for them.
        if (bytes > limits::max_frame_bytes / 4 * (range.absent ? 3 : 2)) {
            // A new list could name more only after one of these ranges has ended.
            if (!std::exchange(is_cut, true))
                shared_through_ = std::max(begins - 1, std::ranges::min(ranges, {}, &StragglerRange::last).last);
            continue;
        }
        bytes += sizeof range + range.node.size() + range.reason.size();
        ranges.push_back(range);
    }
    shared_ = std::make_shared<const std::vector<StragglerRange>>(std::move(ranges));
    return shared_;
}

}  // namespace wipecast::detail
