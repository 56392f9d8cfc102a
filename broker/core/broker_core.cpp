#include "broker/core/broker_core.hpp"

#include <algorithm>
#include <concepts>

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>
#include <wipecast/limits.hpp>

#include "broker/core/durables.hpp"
#include "broker/core/grants.hpp"
#include "broker/core/guards.hpp"
#include "broker/core/intake.hpp"
#include "broker/core/log_search.hpp"
#include "broker/core/reports.hpp"
#include "broker/core/retransmission.hpp"
#include "broker/core/rounds.hpp"
#include "broker/core/safe_points.hpp"
#include "broker/core/sessions.hpp"
#include "broker/core/settlement.hpp"
#include "broker/core/subscriptions.hpp"
#include "broker/core/syncs.hpp"
#include "lib/text/utf8.hpp"
#include "lib/wire/guard_checks.hpp"

namespace wipecast::detail {

BrokerCore::BrokerCore(BrokerSettings settings, RecoveredLog recovered, Instant now)
    : state_{.settings = std::move(settings),
             .history = recovered.history,
             .log = Log(recovered.position - recovered.records.size()),
             .now = now},
      pulse_due_(now) {
    state_.settles_from = now + std::max(state_.settings.lease, recovered.earlier_lease);
    if (state_.settings.earlier_broker == EarlierBroker::none) state_.settles_from = now;
    state_.earlier_lease = recovered.earlier_lease;
    state_.past_runs = std::move(recovered.runs);
    state_.failures.assign(recovered.failures.begin(), recovered.failures.end());
    intake::recover(state_, recovered);
    durables::recover(state_, recovered);
    guards::load(state_, state_.settings.guards);
}

void BrokerCore::send_receipts() {
    syncs::advance(state_);
    safe_points::send(state_);
    settlement::send_receipts(state_);
    intake::send_held_acceptances(state_);
}

void BrokerCore::on_message(const Peer& peer, NodeMessage message, Instant now) {
    state_.now = now;
    if (state_.out.past_lost) return;
    std::visit(
        [&]<typename Body>(Body& body) {
            if constexpr (std::same_as<Body, Hello>) {
                sessions::on_hello(state_, peer, message.secret, std::move(body));
            } else if (Member* member = sender_of(peer, message)) {
                member->peer = peer;
                member->last_heard = now;
                member->disconnected = false;
                handle(*member, body);
            } else if constexpr (!std::same_as<Body, Goodbye>) {
                state_.out.replies.push_back({peer.route, state_.message(0, Rejoin{message.run, message.session})});
            }
        },
        message.body);
    send_receipts();
}

Member* BrokerCore::sender_of(const Peer& peer, const NodeMessage& message) {
    Member* member = state_.find_member(message.secret);
    if (member == nullptr || message.run != state_.settings.run) return nullptr;
    if (peer.key != member->peer.key || !peer.rights().may_listen) return nullptr;
    // A node may close between a hello and its welcome, and nothing follows a goodbye.
    if (std::holds_alternative<Goodbye>(message.body)) return member;
    // Its welcome said whether a full outbox may become a reset of `all`, so it needs another when that changes.
    if (peer.granted != member->peer.granted &&
        peer.rights().covers(built_in::all) != member->peer.rights().covers(built_in::all)) {
        return nullptr;
    }
    return message.session == member->session && member->session != 0 ? member : nullptr;
}

void BrokerCore::handle(Member& member, const Subscribe& request) {
    // The reply must fit a frame too.
    if (request.add.size() > max_cursors_per_request) {
        on_malformed();
        return;
    }
    subscriptions::on_subscribe(state_, member, request);
    retransmission::send_replays(state_, member);
}

void BrokerCore::handle(Member& member, Announce& announce) {
    intake::on_announce(state_, member, std::move(announce));
}

void BrokerCore::handle(Member& member, const Ack& ack) {
    if (ack.number <= member.last_ack) return;
    member.last_ack = ack.number;
    for (const EntityAck& item : ack.entities) {
        const auto found = member.progress.find(item.entity);
        if (found == member.progress.end() || !found->second.current) continue;
        Progress& progress = found->second;
        if (ack.request < progress.taken_up_in) continue;
        if (item.applied > item.received || std::max(item.received, item.missing_through) > progress.entity->head ||
            (item.throws > 0 && item.applied == item.received) || item.trouble.size() > max_reason_bytes) {
            on_malformed();
            continue;
        }
        if (member.durable != nullptr && ack.request >= member.reset_owed_in) {
            progress.unfinished = std::min(item.unfinished, item.applied + 1);
            progress.joining = item.joining;
        }
        // Receipts first, as the ack may lead to a reset that replaces the one which they must name.
        rounds::on_ack(state_, progress, item.applied);
        progress.applied = std::max(progress.applied, item.applied);
        settlement::account(state_, progress);
        retransmission::on_ack(state_, progress, item);
    }
    retransmission::send_replays(state_, member);
}

void BrokerCore::handle(Member& member, const Heartbeat& heartbeat) {
    grants::on_heartbeat(state_, member, heartbeat.beat);
    reports::on_heartbeat(state_, member, heartbeat);
    const bool heard = std::exchange(member.unheard, fit_text(heartbeat.unheard, max_reason_bytes)).empty();
    if (heard && !member.unheard.empty()) retransmission::on_unheard(member);
    for (auto& [name, progress] : member.progress) {
        if (progress.fenced) settlement::account(state_, progress);
        if (progress.delivery.mode == Delivery::Mode::out_of_reach) retransmission::catch_up(progress);
    }
    retransmission::send_replays(state_, member);
}

void BrokerCore::handle(Member& member, const Query& query) { reports::on_query(state_, member, query); }

void BrokerCore::handle(Member& member, const Goodbye& /*goodbye*/) { sessions::on_goodbye(state_, member); }

void BrokerCore::handle(Member& member, const Watermark& watermark) {
    const auto is_too_long = [](const Coverage& each) { return each.entity.size() > limits::max_entity_bytes; };
    if (watermark.entities.size() > max_entities_per_source || std::ranges::any_of(watermark.entities, is_too_long) ||
        watermark.source.size() > limits::max_entity_bytes) {
        on_malformed();
        return;
    }
    guards::on_watermark(state_, member, watermark);
}

void BrokerCore::handle(Member& member, const SyncRequest& request) {
    if (request.entities.empty() || request.entities.size() > max_entities_per_source) {
        on_malformed();
        return;
    }
    syncs::begin(state_, member.secret, request);
}

std::uint64_t BrokerCore::sync_own(std::vector<std::string> entities, Instant now) {
    state_.now = now;
    check_sync(entities);
    if (!syncs::begin(state_, own_secret, {++state_.last_own_sync, std::move(entities)})) {
        throw Unavailable("too many syncs are waiting already", Code::over_limit);
    }
    return state_.last_own_sync;
}

void BrokerCore::set_guards(std::span<const Guard> wanted, Instant now) {
    state_.now = now;
    guards::load(state_, wanted);
    send_receipts();
}

std::uint64_t BrokerCore::announce_own(std::vector<Chunk> chunks, const std::string& origin, Instant now) {
    state_.now = now;
    return intake::announce_own(state_, std::move(chunks), origin);
}

LogFindings BrokerCore::latest_events(const LogLookup& lookup, Instant now) {
    state_.now = now;
    return log_search::latest(state_, lookup);
}

void BrokerCore::on_committed(Position through, Instant now) {
    state_.now = now;
    if (state_.out.past_lost) return;
    intake::on_committed(state_, through);
    send_receipts();
}

void BrokerCore::on_durables_stored(std::uint64_t version) {
    if (!state_.out.past_lost) durables::on_stored(state_, version);
}

void BrokerCore::call_roll(const std::function<bool(const Addressed&)>& reach) {
    for (auto& [name, durable] : state_.durables.by_name) {
        Member* holder = durable.holder;
        if (holder != nullptr && !reach({holder->peer.route, state_.message(holder->session, Pulse{})}))
            holder->disconnected = true;
    }
}

void BrokerCore::on_deadline(Instant now) {
    state_.now = now;
    if (state_.out.past_lost) return;
    while (!state_.wakes.empty() && state_.wakes.begin()->first <= now) {
        wake(state_.members.at(state_.wakes.begin()->second));
    }
    if (starting_ && now >= state_.settles_from) {
        starting_ = false;
        for (auto& [name, entity] : state_.entities) settlement::release(state_, entity);
    }
    guards::on_deadline(state_);
    rounds::on_deadline(state_);
    if (now >= pulse_due_) {
        pulse_due_ = now + (Duration(state_.settings.lease) / 3);
        if (!state_.members.empty()) state_.out.broadcasts.push_back(state_.message(0, Pulse{}));
        durables::save_cursors(state_);
    }
    send_receipts();
}

void BrokerCore::on_revoked(const std::string& key) {
    for (auto& [secret, member] : state_.members) {
        if (member.peer.key != key) continue;
        subscriptions::suspend_all(member);
        // Should the key come back, the node must subscribe anew.
        member.session = 0;
    }
}

void BrokerCore::dismiss_nodes() {
    for (const auto& [secret, member] : state_.members) {
        state_.out.replies.push_back(
            {member.peer.route, state_.message(0, Rejoin{state_.settings.run, member.session})});
    }
}

void BrokerCore::wake(Member& member) {
    state_.wakes.erase({std::exchange(member.wake_at, never), member.secret});
    for (auto& [name, progress] : member.progress) settlement::account(state_, progress);
    if (state_.now >= sessions::lost_at(state_, member)) {
        sessions::on_lost(state_, member);
        return;
    }
    for (auto& [name, progress] : member.progress) retransmission::on_wake(state_, progress);
    retransmission::send_replays(state_, member);
    state_.wake(member, sessions::lost_at(state_, member));
}

void BrokerCore::set_store_trouble(std::string_view trouble) {
    state_.store_trouble = fit_text(trouble, max_reason_bytes);
}

std::size_t BrokerCore::stragglers_held() const {
    std::size_t count = 0;
    for (const auto& [name, entity] : state_.entities) count += entity.stragglers.size();
    return count;
}

Instant BrokerCore::next_deadline() const {
    return std::min({state_.wakes.empty() ? never : state_.wakes.begin()->first,
                     starting_ ? state_.settles_from : never, state_.members.empty() ? never : pulse_due_,
                     guards::next_deadline(state_), state_.look_at_syncs, rounds::next_deadline(state_),
                     state_.held_acceptances.empty() ? never : state_.held_acceptances.front().first});
}

Status BrokerCore::status(Instant now) {
    state_.now = now;
    return reports::status(state_);
}

}  // namespace wipecast::detail
