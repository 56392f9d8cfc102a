#include "tools/sources/pump/audience.hpp"

#include <algorithm>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::sources {
namespace {

constexpr std::size_t max_noted_entities = 4096;
constexpr std::size_t max_unheard_warnings = 10;

bool reached_nobody_known(const Ticket& ticket) {
    const Receipt receipt = ticket.receipt();
    return receipt.accepted() && receipt.applied == 0 && receipt.stragglers.empty();
}

bool may_hear(const NodeStatus& node, const std::string& entity) {
    // Somebody who only looks at the whole cluster must not hide a slip.
    if (node.every_entity) return !node.observer || is_built_in(entity);
    const bool list_is_cut = node.entity_count > node.entities.size();
    return list_is_cut || is_built_in(entity) || std::ranges::binary_search(node.entities, entity);
}

std::string unheard_warning(const std::string& entity, const Status& status) {
    std::set<std::string> known;
    for (const NodeStatus& node : status.nodes) known.insert(node.entities.begin(), node.entities.end());
    for (const std::string_view name : built_in::entities) known.emplace(name);
    known.erase(entity);
    const auto nearest = nearest_name(entity, {known.begin(), known.end()});
    return "nobody listens to " + detail::quote(entity) +
           (nearest ? "; did you mean " + detail::quote(*nearest) + "?" : "");
}

}  // namespace

void Audience::note(std::string_view entity, const Ticket& ticket) {
    if (noted_.size() == max_noted_entities || noted_.contains(entity)) return;
    noted_.emplace(entity);
    const std::scoped_lock lock(mutex_);
    unchecked_.push_back({std::string(entity), ticket});
}

void Audience::warn_of_unheard(const Broadcaster& node, std::chrono::milliseconds timeout) {
    std::vector<FirstEvent> doubtful;
    {
        const std::scoped_lock lock(mutex_);
        doubtful.swap(unchecked_);
    }
    std::erase_if(doubtful, [](const FirstEvent& first) { return !reached_nobody_known(first.ticket); });
    if (doubtful.empty() || warnings_ > max_unheard_warnings) return;

    Status status;
    try {
        status = node.status(timeout);
    } catch (const Error&) {
        return;  // The announcements stand; only the hint is lost.
    }
    for (const FirstEvent& first : doubtful) {
        if (std::ranges::any_of(status.nodes, [&](const NodeStatus& other) { return may_hear(other, first.entity); }))
            continue;
        // A listener may have applied the event and left while we asked.
        if (!reached_nobody_known(first.ticket)) continue;
        if (++warnings_ > max_unheard_warnings) {
            report_({Diagnostic::Level::warning, "there are more entities that nobody listens to"});
            return;
        }
        report_({Diagnostic::Level::warning, unheard_warning(first.entity, status)});
    }
}

}  // namespace wipecast::sources
