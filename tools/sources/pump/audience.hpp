#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wipecast/broadcaster.hpp>
#include <wipecast/diagnostic.hpp>

namespace wipecast::sources {

/// Warns of announcements to an entity that nobody listens to, which is usually a slip in its name.
/// Threads: one may note while another warns.
class Audience {
public:
    explicit Audience(DiagnosticHandler report) : report_(std::move(report)) {}

    void note(std::string_view entity, const Ticket& ticket);

    /// Looks at the entities noted since the last call. It asks the broker only where a receipt leaves doubt, and
    /// stays silent if there is no answer.
    void warn_of_unheard(const Broadcaster& node, std::chrono::milliseconds timeout);

private:
    struct FirstEvent {
        std::string entity{};
        Ticket ticket{};
    };

    DiagnosticHandler report_;
    std::set<std::string, std::less<>> noted_;
    std::mutex mutex_;
    std::vector<FirstEvent> unchecked_;
    std::size_t warnings_ = 0;
};

}  // namespace wipecast::sources
