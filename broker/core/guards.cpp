#include "broker/core/guards.hpp"

#include <algorithm>

#include <wipecast/text.hpp>

#include "broker/core/entities.hpp"
#include "broker/core/subscriptions.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail::guards {
namespace {

constexpr std::size_t max_processes_listed = 16;

/// A process says something every third of a lease.
bool is_serving(const BrokerState& state, Secret secret, const SourceProcess& process) {
    return state.members.contains(secret) && state.now - process.last_heard < state.settings.lease;
}

void send_mark_to(BrokerState& state, const GuardState& guard, const Member& member) {
    const auto number = static_cast<std::uint64_t>((state.last_mark - state.started).count());
    state.send(member, MarkRequest{guard.guard.source, number});
}

/// long_ago unless it answers a mark of this run.
Instant time_of_mark(const BrokerState& state, const Watermark& watermark) {
    const auto latest = static_cast<std::uint64_t>((state.last_mark - state.started).count());
    if (watermark.mark_run != state.settings.run || watermark.mark > latest) return long_ago;
    return state.started + Duration(watermark.mark);
}

void vouch(BrokerState& state, GuardState& guard, const std::string& entity, Instant mark) {
    Instant& watermark = guard.watermarks.at(entity);
    if (mark <= watermark) return;
    watermark = mark;
    state.entities.at(entity).guarded->built_in_heads = built_in_heads(state);
    state.look_at_syncs = long_ago;
}

/// Nothing while another process may yet vouch for the gap.
std::optional<bool> must_reset(const BrokerState& state, const GuardState& guard, const Offer& offer) {
    const Instant watermark = guard.watermarks.at(offer.coverage.entity);
    if (watermark > offer.ready) return false;
    const bool has_other = std::ranges::any_of(guard.processes, [&](const auto& other) {
        const auto found = other.second.offers.find(offer.coverage.entity);
        return found != other.second.offers.end() && found->second.coverage.unbroken &&
               is_serving(state, other.first, other.second);
    });
    // Beyond half of max-lag, to wait longer would risk a spell of bypass.
    if (has_other && state.now - watermark < Duration(guard.guard.max_lag) / 2) return std::nullopt;
    return true;
}

/// For an entity that the source's guard does not name, or a source that has none.
std::string advice_on(const BrokerState& state, const std::string& source, const std::string& entity) {
    if (const auto own = state.guards.find(source); own != state.guards.end()) {
        const std::optional<std::string> nearest = nearest_name(entity, own->second.guard.entities);
        return "the guard of " + quote(source) + " does not name " + quote(entity) +
               ", so its caches go on serving if this source stops; add it to that guard's entities" +
               (nearest ? ", unless you meant " + quote(*nearest) : "");
    }
    const auto found = state.entities.find(entity);
    if (found == state.entities.end() || !found->second.guarded) return {};
    return "the broker has no guard for the source " + quote(source) + ", and " + quote(entity) + " waits for " +
           quote(found->second.guarded->guards.front()->guard.source) +
           "; use that name, or give this source a guard too";
}

/// Notes what the process says of each guarded entity, and takes its word where that counts.
void take_offers(BrokerState& state, GuardState& guard, const Member& member, const Watermark& watermark) {
    const auto [position, is_new] = guard.processes.try_emplace(member.secret);
    SourceProcess& process = position->second;
    process.last_heard = state.now;
    process.backlog = watermark.backlog;
    const auto earlier = std::exchange(process.offers, {});
    for (const Coverage& coverage : watermark.entities) {
        if (!guard.watermarks.contains(coverage.entity)) continue;
        Offer offer{.coverage = coverage, .ready = state.last_mark};
        if (const auto before = earlier.find(coverage.entity); before != earlier.end()) {
            if (before->second.coverage.epoch == coverage.epoch) offer.ready = before->second.ready;
            if (before->second.coverage.epoch > coverage.epoch) offer = before->second;
        }
        offer.coverage.trouble = fit_text(offer.coverage.trouble, max_reason_bytes / 2);
        if (!member.peer.rights().covers(coverage.entity)) offer.coverage.trouble = "its key may not announce that";
        offer.coverage.unbroken = offer.coverage.unbroken && offer.coverage.trouble.empty();
        if (offer.coverage.unbroken && offer.coverage.epoch == coverage.epoch) {
            vouch(state, guard, coverage.entity, time_of_mark(state, watermark));
        }
        process.offers.insert_or_assign(coverage.entity, std::move(offer));
    }
    if (!is_new) return;
    new_mark(state);
    send_mark_to(state, guard, member);
}

}  // namespace

void load(BrokerState& state, std::span<const Guard> wanted) {
    std::map<std::string, GuardState, std::less<>> loaded;
    for (const Guard& guard : wanted) {
        auto kept = state.guards.extract(guard.source);
        GuardState& next = loaded[guard.source] = kept ? std::move(kept.mapped()) : GuardState{.since = state.now};
        next.guard = guard;
        next.mark_due = long_ago;
        std::erase_if(next.watermarks,
                      [&](const auto& entry) { return std::ranges::count(guard.entities, entry.first) == 0; });
        for (const std::string& entity : guard.entities) next.watermarks.try_emplace(entity, long_ago);
        for (auto& [secret, process] : next.processes) {
            std::erase_if(process.offers, [&](const auto& offer) { return !next.watermarks.contains(offer.first); });
        }
    }
    state.guards = std::move(loaded);
    state.longest_max_lag = {};
    std::vector<Entity*> earlier;
    for (auto& [name, entity] : state.entities) {
        if (entity.guarded) earlier.emplace_back(&entity)->guarded->guards.clear();
    }
    for (const auto& [source, guard] : state.guards) {
        state.longest_max_lag = std::max(state.longest_max_lag, guard.guard.max_lag);
        for (const auto& [name, watermark] : guard.watermarks) {
            Entity& entity = entities::find_or_add_guarded(state, name);
            if (!entity.guarded) {
                const Instant granted_until = state.members.empty() ? long_ago : state.now + state.settings.lease;
                entity.guarded = std::make_unique<GuardedEntity>(GuardedEntity{.granted_until = granted_until});
                // Those that take every entity are granted whichever we do not name.
                if (entity.head == entity.base) subscriptions::enrol_takers_of_all(state, entity);
            }
            entity.guarded->guards.push_back(&guard);
        }
    }
    for (Entity* entity : earlier) {
        if (!entity->guarded->guards.empty()) continue;
        entity->guarded.reset();
        entities::erase_if_empty(state, *entity);
    }
    state.look_at_syncs = long_ago;
}

void on_watermark(BrokerState& state, const Member& member, const Watermark& watermark) {
    const auto found = state.guards.find(watermark.source);
    GuardState* const guard = found == state.guards.end() ? nullptr : &found->second;
    if (guard != nullptr && member.peer.rights().may_announce) take_offers(state, *guard, member, watermark);
    Gaps reply{.source = watermark.source};
    for (const Coverage& coverage : watermark.entities) {
        const bool is_guarded = guard != nullptr && guard->watermarks.contains(coverage.entity);
        if (!is_guarded) reply.unguarded.push_back(coverage.entity);
        if (coverage.unbroken || !coverage.trouble.empty() || !member.peer.rights().covers(coverage.entity)) continue;
        const std::optional<bool> verdict =
            is_guarded ? must_reset(state, *guard, guard->processes.at(member.secret).offers.at(coverage.entity))
                       : true;
        if (verdict) reply.verdicts.push_back({coverage.entity, coverage.epoch, *verdict});
    }
    if (!reply.unguarded.empty()) reply.advice = advice_on(state, watermark.source, reply.unguarded.front());
    if (!reply.verdicts.empty() || !reply.unguarded.empty()) state.send(member, std::move(reply));
}

Instant new_mark(BrokerState& state) { return state.last_mark = std::max(state.now, state.last_mark + Duration(1)); }

void send_mark(BrokerState& state, const GuardState& guard) {
    for (const auto& [secret, process] : guard.processes) {
        if (const Member* member = state.find_member(secret)) send_mark_to(state, guard, *member);
    }
}

void on_deadline(BrokerState& state) {
    for (auto& [source, guard] : state.guards) {
        if (state.now < guard.mark_due) continue;
        guard.mark_due = state.now + Duration(guard.guard.max_lag) / 4;
        std::erase_if(guard.processes, [&](const auto& each) { return !is_serving(state, each.first, each.second); });
        new_mark(state);
        send_mark(state, guard);
    }
}

Instant next_deadline(const BrokerState& state) {
    Instant deadline = never;
    for (const auto& [source, guard] : state.guards) {
        if (!guard.processes.empty()) deadline = std::min(deadline, guard.mark_due);
    }
    return deadline;
}

Instant vouched_until(const GuardState& guard, const Entity& entity) {
    const Instant watermark = guard.watermarks.find(entity.name)->second;
    if (watermark == long_ago || watermark < entity.guarded->counts_from) return long_ago;
    // Early, in case our clock is slow.
    return watermark + Duration(guard.guard.max_lag) / 50 * 49;
}

const GuardState* lagging(const BrokerState& state, const Entity& entity) {
    if (!entity.guarded) return nullptr;
    const auto found = std::ranges::find_if(
        entity.guarded->guards, [&](const GuardState* guard) { return vouched_until(*guard, entity) <= state.now; });
    return found == entity.guarded->guards.end() ? nullptr : *found;
}

bool allow_grant(const BrokerState& state, const Progress& progress) {
    const Entity& entity = *progress.entity;
    if (!entity.guarded) return true;
    for (std::size_t index = 0; index < built_in::entities.size(); ++index) {
        const auto found = progress.member->progress.find(built_in::entities[index]);
        const Sequence applied = found == progress.member->progress.end() ? 0 : found->second.applied;
        if (applied < entity.guarded->built_in_heads[index]) return false;
    }
    return lagging(state, entity) == nullptr;
}

BuiltInHeads built_in_heads(const BrokerState& state) {
    BuiltInHeads heads{};
    for (std::size_t index = 0; index < heads.size(); ++index) {
        const auto found = state.entities.find(built_in::entities[index]);
        if (found != state.entities.end()) heads[index] = found->second.head;
    }
    return heads;
}

std::string why_lagging(const BrokerState& state, const GuardState& guard, std::string_view entity) {
    std::string cause = "no process serves it";
    bool is_offered = false;
    for (const auto& [secret, process] : guard.processes) {
        if (!is_serving(state, secret, process)) continue;
        const std::string name = quote(state.members.at(secret).hello.name);
        const auto offer = process.offers.find(entity);
        if (offer == process.offers.end()) {
            if (!is_offered) cause = "nothing that " + name + " reads feeds that entity";
            continue;
        }
        is_offered = true;
        const Coverage& coverage = offer->second.coverage;
        if (coverage.trouble.empty()) {
            cause = name + (coverage.unbroken ? " is behind" : " has still to reset it after a gap");
            break;
        }
        cause = name + " says: " + printable(coverage.trouble);
    }
    return fit_text("source " + quote(guard.guard.source) + " has not vouched for " + quote(entity) + ": " + cause,
                    max_reason_bytes);
}

std::vector<SourceStatus> status(const BrokerState& state) {
    std::vector<SourceStatus> sources;
    for (const auto& [name, guard] : state.guards) {
        SourceStatus& source = sources.emplace_back(SourceStatus{.name = name, .max_lag = guard.guard.max_lag});
        for (const auto& [entity, watermark] : guard.watermarks) {
            source.entities.push_back(entity);
            source.lag = std::max(source.lag, std::chrono::floor<Millis>(state.now - std::max(watermark, guard.since)));
            if (vouched_until(guard, state.entities.at(entity)) <= state.now) source.withheld.push_back(entity);
        }
        if (!source.withheld.empty()) source.reason = why_lagging(state, guard, source.withheld.front());
        for (const auto& [secret, process] : guard.processes) {
            if (!is_serving(state, secret, process)) continue;
            source.backlog = std::max(source.backlog, process.backlog);
            if (source.processes.size() < max_processes_listed) {
                source.processes.push_back(state.members.at(secret).hello.name);
            }
        }
        std::ranges::sort(source.processes);
    }
    return sources;
}

}  // namespace wipecast::detail::guards
