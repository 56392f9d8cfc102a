#include "tools/sources/pump/audience.hpp"

#include <algorithm>

#include <wipecast/error.hpp>

#include "lib/text/unheard.hpp"

namespace wipecast::sources {
namespace {

constexpr std::size_t max_noted_entities = 4096;
constexpr std::size_t max_unheard_warnings = 10;

bool reached_nobody_known(const Ticket& ticket) {
    const Receipt receipt = ticket.receipt();
    return receipt.accepted() && receipt.applied == 0 && receipt.stragglers.empty();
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
        std::string warning = detail::unheard_warning(first.entity, status);
        if (warning.empty()) continue;
        // A listener may have applied the event and left while we asked.
        if (!reached_nobody_known(first.ticket)) continue;
        if (++warnings_ > max_unheard_warnings) {
            report_({Diagnostic::Level::warning, "there are more entities that nobody listens to"});
            return;
        }
        report_({Diagnostic::Level::warning, std::move(warning)});
    }
}

}  // namespace wipecast::sources
