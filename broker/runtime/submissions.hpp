#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <wipecast/receipt.hpp>

#include "lib/wire/block.hpp"
#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// Events that the broker's own process announces, all or none.
class Submission {
public:
    /// Throws InvalidInput for a bad entity or key.
    void add(std::string_view entity, std::uint8_t code, std::string_view key);
    [[nodiscard]] std::size_t events() const { return events_; }
    [[nodiscard]] std::vector<Chunk> chunks() const;

private:
    struct Part {
        BlockWriter block{};
        std::uint64_t count = 0;
    };
    std::map<std::string, std::vector<Part>, std::less<>> parts_;
    std::size_t events_ = 0;
};

using ReceiptHandler = std::function<void(const Receipt&)>;

/// Who waits for a submission.
struct Waiter {
    /// Called on the broker's thread, at acceptance and then, if asked for, once the receipt is final. For several
    /// events, `applied` is the least, and each straggler is listed once.
    ReceiptHandler handler{};
    bool until_settled = true;
};

/// The submissions and syncs that have not settled.
class Submissions {
public:
    /// The submission's chunks have the ids that end at `last_id`.
    void follow(std::uint64_t last_id, std::size_t chunks, Waiter waiter);
    void on_accepted(std::uint64_t through);
    void on_settled(const ChunkReceipt& chunk, const StragglerRanges& ranges);
    void follow_sync(std::uint64_t id, ReceiptHandler handler);
    void on_synced(const Synced& synced);
    void close_all(const std::string& reason, Code code);

private:
    struct Followed {
        std::uint64_t first_id = 0;
        std::size_t unsettled = 0;
        std::unordered_map<std::uint64_t, std::size_t> named{};  ///< Each straggler's place in `receipt`, by its id.
        Receipt receipt{};
        Waiter waiter{};
    };
    std::map<std::uint64_t, Followed> by_last_id_;
    std::map<std::uint64_t, ReceiptHandler> syncs_;
    std::uint64_t accepted_ = 0;
};

}  // namespace wipecast::detail
