#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <wipecast/receipt.hpp>

namespace wipecast::cli {

/// The sum of many receipts.
struct Tally {
    struct StragglingNode {
        Straggler straggler{};  ///< Fenced if it was fenced for any event.
        std::uint64_t events = 0;
    };

    std::uint64_t events = 0;
    std::uint64_t accepted = 0;
    std::uint64_t settled = 0;
    std::uint64_t refused = 0;
    std::uint64_t undetailed = 0;                          ///< Settled, but who applied them is not known.
    std::optional<std::uint64_t> fewest_applied{};         ///< Over the detailed receipts.
    std::map<std::uint64_t, StragglingNode> stragglers{};  ///< By node id.
    std::string refusal{};                                 ///< The first reason for one.
    std::string lack_of_detail{};                          ///< The first reason for it.

    void add(const Receipt& receipt);
    /// That of the event that got least far.
    [[nodiscard]] Receipt::State state() const;
};

[[nodiscard]] std::string format_tally(const Tally& tally, std::chrono::nanoseconds elapsed);
[[nodiscard]] std::string format_tally_as_json(const Tally& tally, std::chrono::nanoseconds elapsed);

}  // namespace wipecast::cli
