#pragma once

// The broker's record of each guard, of the processes that serve its source, and of the syncs that wait for them.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <wipecast/event.hpp>
#include <wipecast/guard.hpp>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// What one process last said of one entity.
struct Offer {
    Coverage coverage{};
    Instant ready = long_ago;  ///< Every mark after this one was sent after its epoch began.
};

struct SourceProcess {
    Instant last_heard = long_ago;
    std::uint64_t backlog = 0;
    std::map<std::string, Offer, std::less<>> offers{};
};

/// A mark is known here by the time of its sending.
struct GuardState {
    Guard guard{};
    Instant since = long_ago;
    Instant mark_due = long_ago;
    std::map<std::string, Instant, std::less<>> watermarks{};  ///< For each entity; long_ago if there is none.
    std::map<Secret, SourceProcess> processes{};
};

using BuiltInHeads = std::array<Sequence, built_in::entities.size()>;

struct GuardedEntity {
    std::vector<const GuardState*> guards{};
    Instant granted_until = long_ago;  ///< No node holds a grant on it beyond this.
    Instant counts_from = long_ago;    ///< A sync has settled without its source, so earlier marks do not count.
    /// As of its last watermark. A source's full outbox becomes a reset of `all`, which nodes must then have applied.
    BuiltInHeads built_in_heads{};
};

struct PendingSync {
    struct Part {
        std::string entity{};
        std::optional<Sequence> head{};  ///< Set when its sources have answered.
        std::string fenced_because{};    ///< Or else this is, when no node can be fresh for it.
    };
    Instant mark = long_ago;
    std::vector<Part> parts{};
    BuiltInHeads built_in_heads{};
};

}  // namespace wipecast::detail
