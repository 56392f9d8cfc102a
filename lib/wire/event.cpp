#include <wipecast/event.hpp>

#include <algorithm>

#include <wipecast/error.hpp>
#include <wipecast/receipt.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast {

std::string_view to_string(Action action) {
    switch (action) {
        case Action::create: return "create";
        case Action::update: return "update";
        case Action::drop: return "drop";
    }
    return "unknown";
}

Action parse_action(std::string_view text) {
    for (const Action action : {Action::create, Action::update, Action::drop}) {
        if (detail::equal_ignoring_case(text, to_string(action))) return action;
    }
    throw InvalidInput("unknown action " + detail::quote(text) + "; use create, update or drop");
}

bool is_built_in(std::string_view entity) {
    return std::ranges::find(built_in::entities, entity) != built_in::entities.end();
}

std::string_view to_string(Receipt::State state) {
    switch (state) {
        case Receipt::State::queued: return "queued";
        case Receipt::State::accepted: return "accepted";
        case Receipt::State::settled: return "settled";
        case Receipt::State::refused: return "refused";
        case Receipt::State::closed: return "closed";
    }
    return "unknown";
}

std::string_view to_string(Straggler::Outcome outcome) {
    return outcome == Straggler::Outcome::reset ? "reset" : "fenced";
}

}  // namespace wipecast
