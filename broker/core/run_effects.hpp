#pragma once

#include <optional>

#include <wipecast/error.hpp>

#include "broker/core/effects.hpp"

namespace wipecast::detail {

struct Incoming {
    Peer peer{};
    std::optional<NodeMessage> message{};  ///< Empty if it was malformed.
};

struct RunStart {
    std::uint64_t run = 0;
    std::uint64_t unused_history = 0;  ///< The id for a new history, if one begins.
    bool new_history = false;          ///< Begin one whatever the store holds.
    Millis lease{};
    std::uint64_t lease_id = 0;  ///< With a shared store: the run may write only while this id holds the lease.
};

/// What is written at once.
struct Commit {
    std::vector<Record> records{};  ///< Consecutive, following those committed before.
    std::vector<Failure> failures{};
    Position keep_from = 0;  ///< Earlier records may go.
    std::size_t keep_failures = 0;
    Millis longest_lease{};  ///< The longest lease under which a grant, of any run, may now be held.
    DurableChanges durables{};
    std::uint64_t durables_version = 0;  ///< For `on_durables_stored`, once this is written.
};

/// What a RunController wants done, in this order.
struct RunEffects {
    bool abandon_run = false;  ///< Drop what the store has not committed, and any news from it of the run so far.
    std::optional<RunStart> begin_run{};  ///< Begin it in the store, then call `on_run_begun`.
    std::optional<Commit> commit{};       ///< Write it after those before it, then call `on_committed`.

    // These six are as in BrokerEffects.
    std::vector<BrokerMessage> broadcasts{};
    std::vector<Addressed> replies{};
    std::vector<Diagnostic> diagnostics{};
    std::uint64_t own_accepted = 0;
    std::vector<OwnReceipt> own_settled{};
    std::vector<Synced> own_synced{};
    /// Why no more will be heard of what `announce_own` and `sync_own` were given so far. The ids of later ones start
    /// again.
    std::optional<Error> own_closed{};

    [[nodiscard]] bool has_store_work() const { return abandon_run || begin_run || commit; }
};

}  // namespace wipecast::detail
