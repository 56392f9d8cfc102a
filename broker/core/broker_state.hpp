#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "broker/core/log.hpp"
#include "broker/core/settings.hpp"
#include "broker/core/settle_times.hpp"

namespace wipecast::detail {

/// Stands for the broker's own process as an announcer. No node may have it.
inline constexpr Secret own_secret = 0;

/// The duplicate check for one announcer. It lasts while the announcer has a session or a record in the log.
struct Announcer {
    std::uint64_t taken = 0;      ///< The next chunk that we take is the one after this.
    std::uint64_t committed = 0;  ///< Invariant: committed <= taken.
    Position last_position = 0;
    std::uint64_t patient_for = 0;  ///< The chunk whose receipt may stand for its acceptance, until either is sent.
    Instant accept_by = never;
};

struct Loss {
    LostNode node{};
    Secret secret = 0;
    Instant at = long_ago;
    bool every_entity = false;
    Instant joined_at = long_ago;
    Instant last_heard = long_ago;
    Position first_missed = 0;
    std::unordered_map<std::size_t, Sequence> applied{};  ///< By the hash of each entity's name, to keep it small.

    /// Nothing if it did not subscribe to the entity.
    [[nodiscard]] std::optional<Sequence> applied_of(std::string_view entity) const {
        const auto found = applied.find(std::hash<std::string_view>{}(entity));
        if (found != applied.end()) return found->second;
        return every_entity ? std::optional<Sequence>(0) : std::nullopt;
    }
};

/// A node that was lost and has said hello, but has yet to say how far it got.
struct Comeback {
    Position first_missed = 0;
    std::size_t entities = 0;  ///< How many it had.
    bool has_cursors = true;
};

/// All that the broker knows, shared by the parts of its core.
struct BrokerState {
    BrokerSettings settings;
    std::uint64_t history;
    Log log;
    Instant now;
    Instant started = now;
    /// Until then a grant of an earlier run may be in force, so nothing settles.
    Instant settles_from = now;
    WallTime wall{};
    std::uint64_t store_bytes = 0;
    std::string store_trouble{};
    Millis earlier_lease{};
    std::vector<PastRun> past_runs{};
    std::uint64_t last_session = 0;

    std::map<std::string, Entity, std::less<>> entities{};
    std::size_t entities_with_events = 0;  ///< Does not count the built-in entities.
    std::vector<std::string> idle{};       ///< The entities that could be forgotten when we last looked.
    Instant next_look_for_idle = long_ago;
    Sequence floor = 0;                              ///< The `base` of each new entity.
    Sequence committed_floor = 0;                    ///< No node may be told of a higher one, which a crash could undo.
    std::shared_ptr<const Forgetting> forgetting{};  ///< Goes to the store with the next record.
    std::vector<Progress*> visiting{};               ///< Spares each batch an allocation.
    std::map<Secret, Member> members{};
    std::unordered_map<Secret, Announcer> announcers{};
    std::set<std::pair<Instant, Secret>> wakes{};
    std::set<std::pair<Instant, std::string>> round_ends{};
    Fifo<std::pair<Instant, Secret>> held_acceptances{};  ///< Each with the time at which it is sent after all.
    std::vector<Secret> owed_receipts{};                  ///< Members whose `receipts` are not empty.
    std::size_t spelt_out_bytes = 0;  ///< The size of the stragglers listed one receipt at a time in this call.
    std::map<std::string, GuardState, std::less<>> guards{};  ///< By source.
    Millis longest_max_lag{};
    Instant last_mark = started;
    std::map<std::pair<Secret, std::uint64_t>, PendingSync> syncs{};
    std::size_t sync_parts = 0;  ///< Of all those.
    Instant look_at_syncs = never;
    Durables durables{};
    std::deque<Failure> failures{};
    std::deque<Loss> losses{};
    std::map<Secret, Comeback> comebacks{};
    /// Spans of the log that a node missed which can no longer be named: each one's first position, by its last.
    std::map<Position, Position> unnamed{};
    Counters counters{};
    SettleTimes settle_times{};
    std::uint64_t last_own_chunk = 0;
    std::uint64_t last_own_sync = 0;
    BrokerEffects out{};

    [[nodiscard]] Member* find_member(Secret secret);

    /// Sees that the member's timers are looked at no later than `at`.
    void wake(Member& member, Instant at);

    template <typename Body>
    [[nodiscard]] BrokerMessage message(std::uint64_t session, Body body) const {
        return {.run = settings.run, .session = session, .position = log.committed(), .body = std::move(body)};
    }

    template <typename Body>
    void send(const Member& member, Body body) {
        if (member.session != 0) out.replies.push_back({member.peer.route, message(member.session, std::move(body))});
    }

    void record(Failure failure) {
        out.failures.push_back(failure);
        failures.push_back(std::move(failure));
        if (failures.size() > settings.max_failures) failures.pop_front();
    }

    void report(Diagnostic::Level level, Code code, std::string text) {
        out.diagnostics.push_back({level, std::move(text), code});
    }
};

}  // namespace wipecast::detail
