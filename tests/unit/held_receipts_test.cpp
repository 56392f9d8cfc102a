#include "broker/http/held_receipts.hpp"

#include <doctest/doctest.h>

namespace wipecast {
namespace {

Receipt with_a_thousand_stragglers(const std::string& reason) {
    Receipt receipt{.state = Receipt::State::settled};
    for (std::uint64_t id = 0; id < 1000; ++id) receipt.stragglers.push_back({.reason = reason, .node_id = id});
    return receipt;
}

TEST_CASE("a receipt beyond the budget says how many stragglers it omits, until there is room again") {
    http::HeldReceipts receipts(1000);
    {
        const http::HeldReceipt first = receipts.hold(with_a_thousand_stragglers("silent"));
        CHECK(first.receipt->stragglers.size() == 1000);
        CHECK(first.stragglers_omitted == 0);

        const http::HeldReceipt other = receipts.hold(with_a_thousand_stragglers("failing"));
        REQUIRE(other.receipt->stragglers.size() == 10);
        CHECK(other.receipt->stragglers[0].reason == "failing");
        CHECK(other.stragglers_omitted == 990);
    }
    CHECK(receipts.hold(with_a_thousand_stragglers("failing")).receipt->stragglers.size() == 1000);
}

TEST_CASE("a receipt that is cut keeps its absent nodes") {
    Receipt receipt = with_a_thousand_stragglers("silent");
    receipt.stragglers.back().absent = true;
    CHECK(http::HeldReceipts(0).hold(receipt).receipt->stragglers.at(0).node_id == 999);
}

}  // namespace
}  // namespace wipecast
