// Replacing a long queue of events by one reset, for listeners that are slow at each.

#include <algorithm>

#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"
#include "node/core/inbox.hpp"

namespace wipecast::detail {

std::uint64_t Inbox::collapsible(const Stream& stream) const {
    // A reset that kept growing might never end, so what follows one is looked at when it has run.
    if (!stream.confirmed || stream.owed || !has_listeners(stream)) return 0;
    const Sequence through = session_->durable() ? stream.safe : stream.seen;
    return through > stream.applied ? through - stream.applied : 0;
}

void Inbox::collapse(Entry& entry, Instant now) {
    Stream& stream = entry.second;
    const std::uint64_t count = collapsible(stream);
    const Sequence through = stream.applied + count;
    const std::string reason = std::to_string(count) + " events were waiting";
    out_->report(Diagnostic::Level::warning, Code::reset, "resetting " + quote(entry.first) + ": " + reason);
    owe(entry, {.through = through, .reason = reason});
    stream.burst_until = never;
    skip_through(entry, through, now);
    owe_ack(entry, now);
}

void Inbox::collapse_if_behind(Entry& entry, Instant now) {
    Stream& stream = entry.second;
    if (stream.burst_until == never && !stream.owed) stream.burst_until = now + session_->welcome().lease;
    // The cache has just been emptied, so another reset costs little, while a burst's last events could take long.
    const std::uint64_t most =
        now < stream.burst_until ? std::max<std::uint64_t>(collapse_after_ / 10, 1) : collapse_after_;
    if (collapsible(stream) > most) collapse(entry, now);
}

void Inbox::collapse_total(Instant now) {
    if (collapse_after_ == 0) return;
    std::vector<std::pair<std::uint64_t, Entry*>> waiting;
    std::uint64_t total = 0;
    for (Entry& entry : streams_) {
        const std::uint64_t count = collapsible(entry.second);
        total += count;
        if (count > 1) waiting.emplace_back(count, &entry);
    }
    std::ranges::stable_sort(waiting, std::greater(), [](const auto& each) { return each.first; });
    for (const auto& [count, entry] : waiting) {
        if (total <= collapse_after_) break;
        total -= count - 1;
        collapse(*entry, now);
    }
}

}  // namespace wipecast::detail
