#include "broker/http/held_receipts.hpp"

#include <algorithm>

namespace wipecast::http {

namespace {

constexpr std::size_t stragglers_always_listed = 10;

std::size_t bytes_of(const Receipt& receipt) {
    std::size_t bytes = 0;
    for (const Straggler& node : receipt.stragglers) bytes += sizeof(node) + node.node.size() + node.reason.size();
    return bytes;
}

}  // namespace

HeldReceipt HeldReceipts::hold(const Receipt& receipt) {
    if (receipt.stragglers.size() <= stragglers_always_listed) return {std::make_shared<const Receipt>(receipt)};
    std::erase_if(long_ones_, [](const Copy& copy) { return copy.receipt.expired(); });
    std::size_t held_bytes = 0;
    for (const Copy& copy : long_ones_) held_bytes += copy.bytes;
    const auto held = std::make_shared<Receipt>(receipt);
    if (held_bytes < max_bytes_) {
        long_ones_.push_back({held, bytes_of(receipt)});
    } else {
        // Only an absent node's cache may still be serving, so those are the last to be left out.
        std::ranges::stable_partition(held->stragglers, &Straggler::absent);
        held->stragglers.resize(stragglers_always_listed);
        held->stragglers.shrink_to_fit();
    }
    return {held, receipt.stragglers.size() - held->stragglers.size()};
}

}  // namespace wipecast::http
