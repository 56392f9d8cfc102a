#pragma once

#include <new>
#include <string>
#include <vector>

#include <wipecast/diagnostic.hpp>
#include <wipecast/options.hpp>

#include "lib/wire/messages.hpp"
#include "node/core/chunk_outcome.hpp"

namespace wipecast::detail {

struct TopicChange {
    std::string topic{};
    bool subscribe = true;
};

/// Which waiting threads may want to look again.
struct Waiters {
    bool accepted = false;  ///< A ticket left the outbox.
    bool settled = false;   ///< A ticket became final.
    bool changed = false;   ///< The session, a subscription or freshness changed.
};

/// What the node's core wants done, in the order of these members. The core adds, and its driver removes.
struct NodeEffects {
    bool dial = false;         ///< Close both sockets, and make a new one to the next broker.
    bool dial_events = false;  ///< Make a new events socket, with every topic subscribed so far.
    std::vector<TopicChange> topics{};
    std::vector<NodeMessage> messages{};  ///< Any of these may be dropped.

    std::vector<Diagnostic> diagnostics{};
    std::vector<Failure> failures{};
    std::vector<Freshness> freshness{};
    std::vector<Report> reports{};
    Completions completions{};  ///< Their outcomes have become final.
    Waiters wake{};

    void report(Diagnostic::Level level, Code code, std::string text) {
        diagnostics.push_back({.level = level, .message = std::move(text), .code = code});
    }

    void make_final(ChunkOutcome& outcome, Receipt::State state, Reason reason) noexcept {
        outcome.state = state;
        outcome.reason = std::move(reason);
        completions.splice(completions.end(), outcome.completions);
        wake.settled = true;
    }

    /// Does nothing to an outcome that is final.
    void close(ChunkOutcome& outcome, const char* reason) noexcept {
        if (outcome.is_final()) return;
        try {
            make_final(outcome, Receipt::State::closed, {Code::closed, reason});
        } catch (const std::bad_alloc&) {
            make_final(outcome, Receipt::State::closed, {.code = Code::closed});
        }
    }
};

}  // namespace wipecast::detail
