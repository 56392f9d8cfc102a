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
        Straggler straggler{};  ///< The gravest for any event: absent, then fenced, then reset.
        std::uint64_t events = 0;
    };

    std::uint64_t events = 0;
    std::uint64_t accepted = 0;
    std::uint64_t settled = 0;
    std::uint64_t refused = 0;
    std::uint64_t undetailed = 0;                          ///< Events that settled without word of who applied them.
    std::optional<std::uint64_t> fewest_applied{};         ///< The least `applied` of the detailed receipts.
    std::map<std::uint64_t, StragglingNode> stragglers{};  ///< The key is the node's id.
    std::string refusal{};                                 ///< The reason of the first refused receipt.
    std::string lack_of_detail{};                          ///< The reason of the first undetailed receipt.
    Code code = Code::none;                                ///< The first code among the receipts that got least far.

    void add(const Receipt& receipt);
    /// The state of the event that got least far.
    [[nodiscard]] Receipt::State state() const;
};

/// Names the durable nodes that have not finished. Empty if there is none.
[[nodiscard]] std::string describe_absent(const Tally& tally);
[[nodiscard]] std::string format_tally(const Tally& tally, std::chrono::nanoseconds elapsed);
[[nodiscard]] std::string format_tally_as_json(const Tally& tally, std::chrono::nanoseconds elapsed);

}  // namespace wipecast::cli
