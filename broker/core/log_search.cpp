#include "broker/core/log_search.hpp"

#include <algorithm>

#include "broker/core/absences.hpp"
#include "broker/core/durables.hpp"
#include "lib/wire/block.hpp"

namespace wipecast::detail::log_search {

namespace {

constexpr std::size_t most_bytes_searched = std::size_t{2} << 20;
constexpr std::size_t most_names_listed = 64;

struct Laggard {
    std::string name{};
    Sequence applied = 0;
};

/// The nodes that have still to apply some of the batch, lost and absent ones included.
std::vector<Laggard> laggards_at(const BrokerState& state, const Log::Entry& entry) {
    const Sequence last = entry.record.batch.last();
    std::vector<Laggard> laggards;
    for (const Progress* progress : entry.entity->subscribers) {
        const Sequence applied = progress->joining ? 0 : progress->applied;
        if (applied < last) laggards.push_back({progress->member->hello.name, applied});
    }
    for (const Durable* durable : absences::of(state, *entry.entity)) {
        const Sequence finished = durables::finished_through(state, *durable, *entry.entity).value_or(0);
        if (finished < last) laggards.push_back({std::string(durable->name), finished});
    }
    for (const Loss& loss : state.losses) {
        if (state.now - loss.at >= state.settings.lost_shown_for) continue;
        const std::optional<Sequence> applied = loss.applied_of(entry.entity->name);
        if (applied && *applied < last) laggards.push_back({loss.node.name, *applied});
    }
    std::ranges::sort(laggards, {}, &Laggard::name);
    return laggards;
}

LoggedEvent logged(const Record& record, Sequence sequence, PackedEvent event, const std::vector<Laggard>& laggards) {
    LoggedEvent result{.entity = record.batch.entity,
                       .action = event.is_reset() ? "reset" : std::string(to_string(event.action())),
                       .key = std::string(event.key),
                       .sequence = sequence.value(),
                       .time = record.time,
                       .origin = record.batch.origin};
    for (const Laggard& node : laggards) {
        if (node.applied < sequence && ++result.behind_count <= most_names_listed) result.behind.push_back(node.name);
    }
    return result;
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
    for (; next.position <= next.through && searched < most_bytes_searched; ++next.position, next.index = 0) {
        const Log::Entry& entry = state.log.at(next.position);
        const Batch& batch = entry.record.batch;
        searched += sizeof entry;
        if (!search.entity.empty() && search.entity != batch.entity) continue;
        if (search.since > Millis::zero() && state.wall - entry.record.time > search.since) continue;
        searched += batch.block->size();
        std::optional<std::vector<Laggard>> laggards;
        for (BlockReader reader(*batch.block, std::min(next.index, batch.count)); !reader.done(); ++next.index) {
            if (bytes >= 4 * page_bytes) return;
            const PackedEvent event = reader.next();
            // A reset drops every key, so it answers a question about any.
            if (search.by_key && !event.is_reset() && event.key != search.key) continue;
            if (!laggards) laggards = laggards_at(state, entry);
            report.events.push_back(logged(entry.record, batch.first + next.index, event, *laggards));
            bytes += wire_size(report.events.back());
        }
    }
}

std::vector<LoggedEvent> latest(const BrokerState& state, std::size_t count) {
    std::vector<LoggedEvent> events;
    for (Position place = state.log.committed(); place >= state.log.first() && events.size() < count; --place) {
        const Log::Entry& entry = state.log.at(place);
        const Batch& batch = entry.record.batch;
        const std::vector<Laggard> laggards = laggards_at(state, entry);
        const auto before = std::ssize(events);
        std::uint64_t index = batch.count - std::min<std::uint64_t>(batch.count, count - events.size());
        for (BlockReader reader(*batch.block, index); !reader.done(); ++index) {
            events.push_back(logged(entry.record, batch.first + index, reader.next(), laggards));
        }
        std::reverse(events.begin() + before, events.end());
    }
    return events;
}

}  // namespace wipecast::detail::log_search
