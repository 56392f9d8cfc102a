#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <wipecast/broadcaster.hpp>

#include "node/core/stream.hpp"

namespace wipecast::detail {

/// One listener, or one pair of callbacks, and what it hears.
struct Registration {
    enum class Kind : std::uint8_t {
        on,      ///< Callbacks for one entity, to which the built-in ones are resets.
        watch,   ///< Callbacks that get the built-in entities as they are.
        normal,  ///< A listener that an `all` event unregisters.
        fixed,   ///< A static listener.
        cache,   ///< Only holds the subscriptions of a Cache, and is never called.
    };

    Kind kind = Kind::on;
    std::vector<std::string> entities{};  ///< Sorted, without repeats.
    bool every = false;
    EventHandler on_event{};
    ResetHandler on_reset{};
    std::shared_ptr<Listener> listener{};
    ListenerId id = 0;  ///< Grows with each registration, and so gives the order of calls.

    /// Whoever removes it clears `active` and then waits for `calls` to fall; the dispatcher does the reverse.
    std::atomic<bool> active = false;
    std::atomic<int> calls = 0;
    bool removal_waits = true;  ///< False if its calls only pass the event on, and may be waiting for the remover.
    /// An `all` event is dropping it. It counts as unregistered, but keeps its subscriptions until it has been told.
    bool leaving = false;

    [[nodiscard]] bool is_among(const std::vector<ListenerId>& ids) const {
        return std::ranges::find(ids, id) != ids.end();
    }
};

using Registrations = std::vector<std::shared_ptr<Registration>>;

// These throw InvalidInput for a bad entity, or if there is nothing to call.
[[nodiscard]] std::shared_ptr<Registration> registration_for(Registration::Kind kind,
                                                             const std::vector<std::string>& entities,
                                                             EventHandler on_event, ResetHandler on_reset);
[[nodiscard]] std::shared_ptr<Registration> registration_for(Registration::Kind kind, std::vector<std::string> entities,
                                                             std::shared_ptr<Listener> listener);

}  // namespace wipecast::detail
