#pragma once

#include <cstdint>
#include <string_view>

namespace wipecast {

/// What an error, a receipt or a diagnostic is about. Branch on this, never on a message, whose words may change.
/// The numbers and names are fixed: they also stand on the wire and in JSON.
enum class Code : std::uint8_t {
    none = 0,  ///< There is nothing to say, or nothing to act on.

    // The caller must change something.
    invalid_input = 1,  ///< A value is malformed.
    over_limit = 2,     ///< A value, or the number of entities or nodes, is beyond a stated limit.
    usage = 3,          ///< The call cannot work from where it was made.
    not_found = 4,      ///< There is no such route, file or table.
    unsupported = 5,    ///< The other side, or a stored format, is of a version that cannot do this.

    // The broker said no.
    key_required = 6,  ///< It needs a key or a token, and none was given.
    rejected = 7,      ///< It will not have this node at all, as for a key that it does not know.
    forbidden = 8,     ///< The key's role, or its list of entities, does not allow this.
    refused = 9,  ///< It will not take an announcement. A receipt has one of the codes above if the cause is known.

    // It may work later.
    no_answer = 10,     ///< No broker answers.
    no_leader = 11,     ///< Only standbys answer.
    store_failed = 12,  ///< The broker's store cannot be used.
    unavailable = 13,   ///< Something else cannot be had, such as an address, a descriptor or a database.
    timed_out = 14,     ///< The broker answers, but the time given has passed.
    starting = 15,      ///< The broker has just started, and settles nothing until earlier leases have run out.
    closed = 16,        ///< The node has closed, or belongs to the parent of this process.

    // Delivery went on, in another way than usual.
    outbox_full = 17,      ///< Unsent events became a reset.
    receipt_lost = 18,     ///< The ticket settled by time, so who applied it is not known.
    not_fresh = 19,        ///< The node's caches are bypassed.
    reset = 20,            ///< Events were replaced by a reset.
    listener_failed = 21,  ///< A listener threw, or was dropped.
    not_delivered = 22,    ///< A node used up its attempts at an event.
    node_lost = 23,        ///< A node went silent without a goodbye.
    events_unheard = 24,   ///< The events socket is out of reach, so events come over control.
    malformed = 25,        ///< A frame could not be read, and was dropped.

    // The database and the caches may differ.
    source_lagging = 26,     ///< A source has not vouched for a guarded entity, so its caches are bypassed.
    unguarded = 27,          ///< The broker has no guard for that entity or source.
    unannounced_write = 28,  ///< A cached value was found to differ from the database, and no event came.

    internal = 29,  ///< Anything else.
};

/// The enumerator's name, such as "no_answer".
[[nodiscard]] std::string_view to_string(Code code);

}  // namespace wipecast
