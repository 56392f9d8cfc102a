#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include <wipecast/receipt.hpp>
#include <wipecast/ticket.hpp>

#include "lib/wire/messages.hpp"
#include "node/core/reason.hpp"

namespace wipecast::detail {

struct ChunkOutcome;

/// A callback that waits for the final receipt of one event.
struct Completion {
    ReceiptHandler callback{};
    std::shared_ptr<const ChunkOutcome> outcome{};
    std::uint32_t index = 0;
};

/// A list, so that handing completions on needs no memory and cannot fail.
using Completions = std::list<Completion>;

/// What has become of one chunk, shared by the tickets of all of its events. Only the core writes it.
/// A sync has one too.
struct ChunkOutcome {
    std::shared_ptr<ChunkOutcome> follows{};  ///< The reset that replaced these events.
    Receipt::State state = Receipt::State::queued;
    bool accepted = false;
    bool detailed = false;
    ChunkReceipt settled{};
    StragglerRanges ranges{};
    Reason reason{};
    /// Only an outcome that is not final and follows no other has any. Tickets add to it through `latest`.
    mutable Completions completions{};
    // What its tickets have been asked for, which is what those of the next chunk probably will be.
    mutable bool receipt_awaited = false;
    mutable bool acceptance_awaited = false;

    /// This outcome, or the one that it follows in the end.
    [[nodiscard]] const ChunkOutcome& latest() const;
    [[nodiscard]] bool is_final() const { return state != Receipt::State::queued && state != Receipt::State::accepted; }
    /// The receipt of the chunk's event at `index`.
    [[nodiscard]] Receipt receipt(std::uint32_t index) const;
};

/// Makes each chunk's outcome, so that whoever runs the core can derive a type that holds more.
using OutcomeFactory = std::function<std::shared_ptr<ChunkOutcome>()>;

/// One event's share in the outcome of its chunk.
struct Claim {
    std::shared_ptr<ChunkOutcome> outcome{};
    std::uint32_t index = 0;
};

}  // namespace wipecast::detail
