#include <wipecast/code.hpp>

namespace wipecast {

std::string_view to_string(Code code) {
    switch (code) {
        case Code::none: return "none";
        case Code::invalid_input: return "invalid_input";
        case Code::over_limit: return "over_limit";
        case Code::usage: return "usage";
        case Code::not_found: return "not_found";
        case Code::unsupported: return "unsupported";
        case Code::key_required: return "key_required";
        case Code::rejected: return "rejected";
        case Code::forbidden: return "forbidden";
        case Code::refused: return "refused";
        case Code::no_answer: return "no_answer";
        case Code::no_leader: return "no_leader";
        case Code::store_failed: return "store_failed";
        case Code::unavailable: return "unavailable";
        case Code::timed_out: return "timed_out";
        case Code::starting: return "starting";
        case Code::closed: return "closed";
        case Code::outbox_full: return "outbox_full";
        case Code::receipt_lost: return "receipt_lost";
        case Code::not_fresh: return "not_fresh";
        case Code::reset: return "reset";
        case Code::listener_failed: return "listener_failed";
        case Code::not_delivered: return "not_delivered";
        case Code::node_lost: return "node_lost";
        case Code::events_unheard: return "events_unheard";
        case Code::malformed: return "malformed";
        case Code::source_lagging: return "source_lagging";
        case Code::unguarded: return "unguarded";
        case Code::unannounced_write: return "unannounced_write";
        case Code::internal: break;
    }
    return "internal";
}

}  // namespace wipecast
