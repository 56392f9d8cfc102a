// What only a durable node's inbox does: wait for the other nodes, and say how far its work is over.

#include <algorithm>

#include "lib/wire/block.hpp"
#include "node/core/inbox.hpp"

namespace wipecast::detail {

bool Inbox::is_safe(const Stream& stream) {
    // A joining reset stands for the events before our start, which the broker chose among the safe ones.
    const Sequence last = stream.owed ? stream.owed->through : stream.queue.front().last();
    return last <= std::max(stream.safe, stream.applied);
}

void Inbox::on_safe(Entry& entry, Sequence through, Instant now) {
    Stream& stream = entry.second;
    stream.safe = std::max(stream.safe, through);
    mark_ready(entry);
    if (collapse_after_ != 0) collapse_if_behind(entry, now);
}

Hold Inbox::hold(std::string_view entity) {
    Entry* entry = find(entity);
    if (entry == nullptr) return {};
    Stream& stream = entry->second;
    Hold hold{.entity = entry->first,
              .from = stream.owed && stream.owed->joining ? 0 : stream.applied + 1,
              .serial = ++last_serial_};
    stream.holds.emplace(hold.from, hold.serial);
    return hold;
}

void Inbox::release(const Hold& hold, Instant now) {
    Entry* entry = find(hold.entity);
    if (entry == nullptr || entry->second.holds.erase({hold.from, hold.serial}) == 0) return;
    owe_ack(*entry, now + (Duration(session_->welcome().ack_timeout) / 4));
}

std::vector<Event> Inbox::upcoming(std::string_view entity, Sequence after, std::size_t most) const {
    std::vector<Event> events;
    const auto found = streams_.find(entity);
    if (found == streams_.end() || found->second.owed) return events;
    const Stream& stream = found->second;
    Sequence next = std::max(after, stream.applied) + 1;
    auto batch = std::ranges::partition_point(stream.queue, [&](const Batch& held) { return held.last() < next; });
    for (; batch != stream.queue.end() && batch->last() <= stream.safe; ++batch) {
        for (BlockReader reader(*batch->block, next - batch->first); !reader.done(); ++next) {
            const PackedEvent event = reader.next();
            if (event.is_reset() || events.size() == most) return events;
            events.push_back({.entity = found->first,
                              .action = event.action(),
                              .key = std::string(event.key),
                              .sequence = next.value(),
                              .origin = batch->origin});
        }
    }
    return events;
}

}  // namespace wipecast::detail
