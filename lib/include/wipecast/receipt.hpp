#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/code.hpp>

namespace wipecast {

/// A subscribed node that did not apply the event itself, yet cannot serve what the event made stale, unless it is
/// `absent`.
struct Straggler {
    enum class Outcome : std::uint8_t {
        reset,   ///< It dropped everything of the entity instead.
        fenced,  ///< Its lease ran out, so it is not fresh for the entity until it catches up.
    };
    std::string node{};  ///< The node's name.
    Outcome outcome = Outcome::fenced;
    std::string reason{};
    std::uint64_t node_id = 0;  ///< Tells apart nodes with one name.
    /// It is durable and has not finished with the event, so the cache behind it may still serve the old value.
    /// The outcome is then `fenced`.
    bool absent = false;
};

/// What has become of one announcement.
struct Receipt {
    enum class State : std::uint8_t {
        queued,    ///< In the outbox.
        accepted,  ///< In the broker's log, and on its way.
        settled,   ///< No node that is fresh for the entity has still to apply it. Final.
        refused,   ///< The broker will not take it. Final.
        closed,    ///< The Broadcaster closed before it settled; see `accepted()`. Final.
    };
    State state = State::queued;
    std::size_t applied = 0;  ///< Once settled: how many nodes applied it. Observers do not count.
    std::vector<Straggler> stragglers{};
    std::string reason{};  ///< Why it waits, was refused, or lacks detail. Empty when there is nothing to say.
    /// `applied` and `stragglers` are known. False in a settled receipt when the broker's own was lost, as in a
    /// restart.
    bool detailed = false;
    bool reached_log = false;  ///< What `accepted()` returns.
    Code code = Code::none;    ///< What `reason` is about.

    [[nodiscard]] bool settled() const { return state == State::settled; }
    /// The broker accepted it, whatever happened afterwards.
    [[nodiscard]] bool accepted() const { return reached_log; }
};

[[nodiscard]] std::string_view to_string(Receipt::State state);
[[nodiscard]] std::string_view to_string(Straggler::Outcome outcome);

}  // namespace wipecast
