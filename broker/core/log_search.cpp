#include "broker/core/log_search.hpp"

#include <algorithm>
#include <deque>

#include "broker/core/laggards.hpp"
#include "lib/wire/block.hpp"

namespace wipecast::detail::log_search {

namespace {

constexpr std::size_t most_bytes_searched = std::size_t{2} << 20;
constexpr std::size_t most_names_listed = 64;

/// What it costs to find a batch's laggards, as so many bytes searched.
std::size_t cost_of_laggards(const BrokerState& state, const Entity& entity) {
    return 4 *
           (entity.subscribers.size() + state.losses.size() + state.comebacks.size() + state.durables.by_name.size());
}

/// A reset drops every key, so it answers a question about any.
bool covers(PackedEvent event, std::string_view key) { return event.is_reset() || event.key == key; }

LoggedEvent logged(const Record& record, Sequence sequence, PackedEvent event, const laggards::Laggards& behind) {
    LoggedEvent result{.entity = record.batch.entity,
                       .action = event.is_reset() ? "reset" : std::string(to_string(event.action())),
                       .key = std::string(event.key),
                       .sequence = sequence.value(),
                       .time = record.time,
                       .origin = record.batch.origin,
                       .behind_known = behind.complete};
    for (const laggards::Laggard& node : behind.named) {
        if (node.applied >= sequence || ++result.behind_count > most_names_listed) continue;
        result.behind.push_back(std::string(node.name) + (node.replaced ? " (earlier process)" : ""));
    }
    return result;
}

/// The places in the batch of its last `most` matches, in order.
std::deque<std::uint64_t> last_matches(const Batch& batch, const std::optional<std::string>& key, std::size_t most) {
    std::deque<std::uint64_t> places;
    std::uint64_t place = key ? 0 : batch.count - std::min<std::uint64_t>(batch.count, most);
    for (BlockReader reader(*batch.block, place); !reader.done(); ++place) {
        if (const PackedEvent event = reader.next(); key && !covers(event, *key)) continue;
        places.push_back(place);
        if (places.size() > most) places.pop_front();
    }
    return places;
}

std::size_t wire_size(const LoggedEvent& event) {
    std::size_t bytes = sizeof event + event.entity.size() + event.key.size() + event.origin.size();
    for (const std::string& name : event.behind) bytes += name.size() + sizeof(std::string);
    return bytes;
}

}  // namespace

void next_page(const BrokerState& state, const LogSearch& search, Report& report) {
    if (search.history != 0 && search.history != state.history) {
        report.refusal = "a new history began while the log was being read";
        report.code = Code::reset;
        return;
    }
    LogSearch& next = report.search = search;
    next.history = state.history;
    next.through = search.through == 0 ? state.log.committed() : std::min(search.through, state.log.committed());
    if (next.position < state.log.first()) {
        next.position = state.log.first();
        next.index = 0;
    }
    std::size_t searched = 0;
    std::size_t bytes = 0;
    laggards::Successors successors(state);
    for (; next.position <= next.through && searched < most_bytes_searched; ++next.position, next.index = 0) {
        const Log::Entry& entry = state.log.at(next.position);
        const Batch& batch = entry.record.batch;
        searched += sizeof entry;
        if (!search.entity.empty() && search.entity != batch.entity) continue;
        if (search.since > Millis::zero() && state.wall - entry.record.time > search.since) continue;
        searched += batch.block->size();
        std::optional<laggards::Laggards> behind;
        for (BlockReader reader(*batch.block, std::min(next.index, batch.count)); !reader.done(); ++next.index) {
            if (bytes >= 4 * page_bytes) return;
            const PackedEvent event = reader.next();
            if (search.by_key && !covers(event, search.key)) continue;
            if (!behind) {
                behind = laggards::at(state, entry, successors);
                searched += cost_of_laggards(state, *entry.entity);
            }
            report.events.push_back(logged(entry.record, batch.first + next.index, event, *behind));
            bytes += wire_size(report.events.back());
        }
    }
}

LogFindings latest(const BrokerState& state, const LogLookup& lookup) {
    LogFindings found{.history = state.history};
    std::vector<LoggedEvent>& events = found.events;
    laggards::Successors successors(state);
    std::size_t searched = 0;
    Position place = state.log.committed();
    if (lookup.before != 0) place = std::min(place, Position(lookup.before - 1));
    for (; place >= state.log.first() && events.size() < lookup.most; --place) {
        if (searched >= most_bytes_searched) {
            found.before = place.value() + 1;
            break;
        }
        const Log::Entry& entry = state.log.at(place);
        const Batch& batch = entry.record.batch;
        found.back_to = entry.record.time;
        searched += sizeof entry;
        if (!lookup.entity.empty() && lookup.entity != batch.entity) continue;
        searched += batch.block->size();
        const std::deque<std::uint64_t> matches = last_matches(batch, lookup.key, lookup.most - events.size());
        if (matches.empty()) continue;
        const laggards::Laggards behind = laggards::at(state, entry, successors);
        const auto newer = std::ssize(events);
        std::uint64_t index = matches.front();
        BlockReader reader(*batch.block, index);
        for (auto match = matches.begin(); match != matches.end(); ++index) {
            const PackedEvent event = reader.next();
            if (index != *match) continue;
            events.push_back(logged(entry.record, batch.first + index, event, behind));
            ++match;
        }
        std::reverse(events.begin() + newer, events.end());
    }
    return found;
}

}  // namespace wipecast::detail::log_search
