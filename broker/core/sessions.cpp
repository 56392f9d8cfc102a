#include "broker/core/sessions.hpp"

#include <algorithm>

#include <wipecast/event.hpp>
#include <wipecast/limits.hpp>
#include <wipecast/text.hpp>

#include "broker/core/durables.hpp"
#include "broker/core/intake.hpp"
#include "broker/core/laggards.hpp"
#include "broker/core/subscriptions.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail::sessions {
namespace {

std::string objection_to(const BrokerState& state, const Peer& peer, Secret secret, const Hello& hello) {
    if (!peer.rights().may_listen) return "this node's key is no longer on the allow-list";
    if (hello.oldest_version > protocol_version || hello.newest_version < protocol_version) {
        std::string versions = std::to_string(hello.oldest_version);
        if (hello.newest_version != hello.oldest_version) versions += " to " + std::to_string(hello.newest_version);
        return "the node speaks protocol version " + versions + " and the broker speaks version " +
               std::to_string(protocol_version) + "; upgrade the older one";
    }
    if (std::max(hello.name.size(), hello.host.size()) > limits::max_name_bytes) {
        return "the limit for a node's name or host is " + std::to_string(limits::max_name_bytes) + " bytes";
    }
    if (secret == own_secret) return "a node's secret must be a random number, not 0";
    const auto known = state.members.find(secret);
    if (known == state.members.end() && state.members.size() >= state.settings.max_nodes) {
        return "the broker is at its limit of " + std::to_string(state.settings.max_nodes) + " nodes";
    }
    if (known != state.members.end() && known->second.peer.key != peer.key) return "that session has another key";
    if (hello.history == state.history && hello.run == state.settings.run && hello.position > state.log.committed()) {
        return "the node claims events that this run of the broker never sent";
    }
    if (known != state.members.end() && known->second.hello.observer != hello.observer) {
        return "a node cannot become an observer, or stop being one";
    }
    if (known != state.members.end() &&
        (known->second.hello.durable != hello.durable || (hello.durable && known->second.hello.name != hello.name))) {
        return "a node cannot change its durable name";
    }
    return {};
}

/// Its reason is empty if the hello can be served.
Rejected rejection_of(const BrokerState& state, const Peer& peer, Secret secret, const Hello& hello) {
    std::string objection = objection_to(state, peer, secret, hello);
    if (objection.empty() && hello.durable) return durables::objection_to(state, secret, hello);
    return {std::move(objection)};
}

/// Whether all that the node has seen of our history is in our log's past.
bool shares_our_past(const BrokerState& state, const Hello& hello) {
    if (hello.history != state.history || hello.run == state.settings.run) return true;
    return std::ranges::any_of(
        state.past_runs, [&](const PastRun& past) { return past.run == hello.run && hello.position <= past.end; });
}

void remove(BrokerState& state, Member& member) {
    const Secret secret = member.secret;
    durables::save_cursor(state, member);
    laggards::end_comeback(state, member);
    subscriptions::drop_all(state, member);
    durables::on_removed(state, member);
    state.wakes.erase({member.wake_at, secret});
    state.members.erase(secret);
    intake::forget_if_idle(state, secret);
}

}  // namespace

void on_hello(BrokerState& state, const Peer& peer, Secret secret, Hello hello) {
    if (Rejected rejection = rejection_of(state, peer, secret, hello); !rejection.reason.empty()) {
        ++state.counters.refused;
        state.out.replies.push_back({peer.route, state.message(0, std::move(rejection))});
        return;
    }
    if (!shares_our_past(state, hello)) {
        state.report(Diagnostic::Level::error, Code::reset,
                     "node " + quote(hello.name) +
                         " has seen events that the log lacks, as after a restored backup; "
                         "starting a new history, which resets every node");
        state.out.past_lost = true;
        return;
    }
    Member* holder = hello.durable ? durables::holder_of(state, hello.name) : nullptr;
    if (holder != nullptr && holder->secret != secret) remove(state, *holder);
    const auto [position, is_new] = state.members.try_emplace(secret);
    Member& member = position->second;
    if (is_new) member.joined_at = state.now;
    if (!is_new && hello.attempt < member.hello.attempt) return;
    if (member.session == 0 || hello.attempt > member.hello.attempt) {
        durables::save_cursor(state, member);
        subscriptions::suspend_all(member);
        member.secret = secret;
        member.hello = std::move(hello);
        member.session = ++state.last_session;
        member.last_ack = 0;
        if (is_new && member.hello.durable) durables::hold(state, member);
        laggards::begin_comeback(state, secret);
    }
    member.peer = peer;
    member.last_heard = state.now;
    member.disconnected = false;
    state.wake(member, lost_at(state, member));
    Welcome welcome{.attempt = member.hello.attempt,
                    .history = state.history,
                    .events = state.settings.events_endpoint,
                    .lease = state.settings.lease,
                    .ack_timeout = state.settings.ack_timeout,
                    .may_reset_all = peer.rights().covers(built_in::all),
                    .revision = broker_revision};
    member.must_reset = member.must_reset && member.hello.history == state.history;
    // Only a change of history makes a node of any release reset everything. So it is given one that does not exist,
    // and a session that we do not keep; its first message then earns it a rejoin.
    if (member.must_reset) welcome.history = ~state.history;
    state.send(member, std::move(welcome));
    if (member.must_reset) member.session = 0;
}

void on_goodbye(BrokerState& state, Member& member) {
    for (const auto& [name, progress] : member.progress) laggards::on_leaving(state, progress);
    remove(state, member);
}

Instant lost_at(const BrokerState& state, const Member& member) {
    return member.last_heard + (2 * state.settings.lease);
}

void on_lost(BrokerState& state, Member& member) {
    const Hello& node = member.hello;
    const Duration silence = state.now - member.last_heard;
    const bool is_missed = !member.progress.empty() && !node.observer;
    if (is_missed) {
        state.report(Diagnostic::Level::warning, Code::node_lost,
                     "lost node " + quote(node.name) + ": silent for " + format_duration(silence));
    }
    // A durable node stays in the register instead, for longer and more exactly.
    if (is_missed && !node.durable) {
        const WallTime last_heard = state.wall - std::chrono::floor<Millis>(silence);
        state.losses.push_back({.node = {node.name, node.id, node.host, last_heard},
                                .secret = member.secret,
                                .at = state.now,
                                .every_entity = member.every_entity,
                                .joined_at = member.joined_at,
                                .last_heard = member.last_heard,
                                .first_missed = laggards::first_missed(state, member)});
        for (const auto& [name, progress] : member.progress) {
            // An entity beyond these counts as not applied at all.
            if (state.losses.back().applied.size() > limits::max_entities_per_node + built_in::entities.size()) break;
            state.losses.back().applied.emplace(std::hash<std::string_view>{}(name), progress.applied);
        }
        while (state.now - state.losses.front().at >= state.settings.lost_shown_for) laggards::drop_oldest_loss(state);
        if (state.losses.size() > state.settings.max_lost) laggards::drop_oldest_loss(state);
    }
    remove(state, member);
}

void on_forget(BrokerState& state, Member& asker, const Query& query) {
    const std::string& name = query.search.entity;
    const auto found = state.durables.by_name.find(name);
    const bool is_known = found != state.durables.by_name.end() && found->second.enrolled;
    Member* holder = is_known ? found->second.holder : nullptr;
    Report report{.id = query.id};
    if (holder != nullptr && durables::keeps_name(state, *holder)) {
        report.refusal = "node " + quote(name) + " was running on " + quote(holder->hello.host) +
                         " less than a lease ago; stop it first";
        report.code = Code::usage;
    } else if (is_known) {
        if (holder != nullptr) remove(state, *holder);
        durables::forget(state, found->second);
        state.report(Diagnostic::Level::info, Code::none,
                     "forgot the durable node " + quote(name) + ", as " + quote(asker.hello.name) + " asked");
        asker.forgot = name;
    } else if (name.empty() || asker.forgot != name) {
        std::vector<std::string> known;
        known.reserve(state.durables.by_name.size());
        for (const auto& entry : state.durables.by_name) known.push_back(entry.first);
        const std::optional<std::string> nearest = nearest_name(name, known);
        report.refusal =
            "there is no durable node " + quote(name) + (nearest ? "; did you mean " + quote(*nearest) + '?' : "");
        report.code = Code::not_found;
    }
    durables::answer_once_stored(state, asker, std::move(report));
}

}  // namespace wipecast::detail::sessions
