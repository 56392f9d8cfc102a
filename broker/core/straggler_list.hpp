#pragma once

#include <cstdint>
#include <map>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// The stragglers at one entity's unsettled events. A node takes one range, however many events it misses.
class StragglerList {
public:
    using Handle = std::multimap<Sequence, StragglerRange>::iterator;
    /// As a range's `last`: it also covers the events to come, until `close`.
    static constexpr Sequence open = UINT64_MAX;

    /// The handle is good while the range is open.
    Handle add(StragglerRange range);
    void close(Handle range, Sequence last);
    /// Removes an open range whose events have all settled.
    void erase(Handle range);
    /// Removes the ranges that end before this event.
    void forget_before(Sequence sequence);

    /// The ranges that touch these events, and perhaps later ones. A list must fit a frame, so with thousands of
    /// stragglers at one event it is cut, absent nodes last. Ask in the order of the events.
    [[nodiscard]] StragglerRanges covering(Sequence first, Sequence last);
    [[nodiscard]] std::size_t size() const { return by_first_.size(); }

private:
    std::multimap<Sequence, StragglerRange> by_first_;
    Sequence earliest_last_ = open;
    StragglerRanges shared_;  ///< What `covering` gave last; null once the ranges have changed.
    Sequence shared_through_ = 0;
};

}  // namespace wipecast::detail
