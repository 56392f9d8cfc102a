#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <wipecast/receipt.hpp>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

struct Board;

/// What has become of one chunk, shared by the tickets of all of its events. Only the outbox writes it.
struct Fate {
    std::shared_ptr<Board> board{};   ///< Where a ticket waits. The core only hands it on.
    std::shared_ptr<Fate> follows{};  ///< The reset that replaced these events.
    Receipt::State state = Receipt::State::queued;
    bool accepted = false;
    bool detailed = false;
    ChunkReceipt settled{};
    StragglerRanges ranges{};
    std::string reason{};

    /// This fate, or the one that it follows in the end.
    [[nodiscard]] const Fate& outcome() const;
    [[nodiscard]] bool is_final() const { return state != Receipt::State::queued && state != Receipt::State::accepted; }
    /// The receipt of the chunk's event at `index`.
    [[nodiscard]] Receipt receipt(std::uint32_t index) const;
};

/// One event's share in a fate.
struct Claim {
    std::shared_ptr<Fate> fate{};
    std::uint32_t index = 0;
};

}  // namespace wipecast::detail
