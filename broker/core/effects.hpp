#pragma once

#include <string>
#include <vector>

#include <wipecast/diagnostic.hpp>

#include "broker/core/record.hpp"
#include "broker/core/rights.hpp"

namespace wipecast::detail {

/// Who sent a message.
struct Peer {
    std::string route{};  ///< Where replies go. It proves nothing, and changes when ZeroMQ reconnects.
    std::string key{};    ///< The public key that it has proved; empty if the broker asks for none.
    std::shared_ptr<const Rights> granted{};  ///< Null if it may do anything.

    [[nodiscard]] const Rights& rights() const {
        static const Rights everything;
        return granted ? *granted : everything;
    }
};

struct Addressed {
    std::string route{};
    BrokerMessage message{};
};

struct OwnReceipt {
    ChunkReceipt receipt{};
    StragglerRanges ranges{};
};

/// What the broker's core wants done.
struct BrokerEffects {
    std::vector<Record> appends{};    ///< Commit these in order, then call `on_committed`.
    std::vector<Failure> failures{};  ///< The store keeps these for the next run.
    DurableChanges durables{};        ///< Store these, then call `on_durables_stored` with the version.
    std::uint64_t durables_version = 0;
    std::vector<BrokerMessage> broadcasts{};  ///< Each a Pulse, or Events with committed batches of one entity.
    std::vector<Addressed> replies{};         ///< Any of these may be dropped.
    std::vector<Diagnostic> diagnostics{};
    // What has become of the chunks given to `announce_own`.
    std::uint64_t own_accepted = 0;  ///< Every chunk up to this id has been accepted.
    std::vector<OwnReceipt> own_settled{};
    std::vector<Synced> own_synced{};  ///< The answers to `sync_own`.
    /// A node has seen more of this history than the log holds. Replace the core by one with a new history.
    bool past_lost = false;
};

}  // namespace wipecast::detail
