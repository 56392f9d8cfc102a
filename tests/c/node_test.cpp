#include <cmath>

#include "tests/c/host.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a bad option is refused with its name") {
    const ReservedPort nobody;
    const Host host(nobody.endpoint());
    const auto refusal = [&](const char* name, double value) {
        const auto options = new_options();
        ok(wipecast_options_set_number(options.get(), name, value));
        wipecast_cache* cache = nullptr;
        const std::string code =
            wipecast_code_name(wipecast_cache_new(host.node, text("price"), options.get(), 0, &cache));
        CHECK(cache == nullptr);
        return code + ": " + string(wipecast_last_error());
    };
    CHECK(refusal("max_entrys", 1) == "invalid_input: a cache has no option \"max_entrys\"; did you mean max_entries?");
    CHECK(refusal("max_entries", -1) == "invalid_input: max_entries cannot be negative");
    CHECK(refusal("max_entries", 0.5) == "invalid_input: max_entries must be a whole number");
    CHECK(refusal("ttl_ms", NAN) == "invalid_input: ttl_ms must be a number");
    CHECK(refusal("ttl_ms", INFINITY).starts_with("over_limit: ttl_ms"));
    CHECK(refusal("depends_on", 1) == "invalid_input: depends_on must be a text");
}

TEST_CASE("each wait for freshness ends at its own time, when the node is fresh, or when it closes") {
    BrokerProcess broker({.start = false});
    Host host(broker.endpoint());
    ok(wipecast_node_on_fresh(host.node, -1, 1));
    ok(wipecast_node_on_fresh(host.node, 1, 2));
    const Notice short_one = host.next(WIPECAST_NOTICE_DONE);
    CHECK(short_one->tag == 2);
    CHECK(short_one->code == WIPECAST_TIMED_OUT);
    SUBCASE("fresh") {
        broker.start();
        CHECK(host.next(WIPECAST_NOTICE_DONE)->code == WIPECAST_OK);
    }
    SUBCASE("closed") {
        host.announce("price", "tea");
        ok(wipecast_node_begin_close(host.node, 0));
        CHECK(host.next(WIPECAST_NOTICE_DONE)->code == WIPECAST_CLOSED);
        CHECK(host.next(WIPECAST_NOTICE_RECEIPT)->receipt->state == WIPECAST_RECEIPT_CLOSED);
        CHECK(host.next(WIPECAST_NOTICE_CLOSED)->number == 1);
    }
}

TEST_CASE("a bad announcement is refused, and the descriptor is quiet once the queue is empty") {
    const BrokerProcess broker({.lease = "10s"});
    Host host(broker.endpoint());
    CHECK(wipecast_node_announce(host.node, text("price"), 3, text("tea"), nullptr) == WIPECAST_INVALID_INPUT);
    CHECK(wipecast_node_announce(host.node, {nullptr, 0}, WIPECAST_DROP, text("tea"), nullptr) ==
          WIPECAST_INVALID_INPUT);
    CHECK(wipecast_node_sync(host.node, nullptr, 0, nullptr) == WIPECAST_INVALID_INPUT);
    ok(wipecast_node_close(host.node, -1, nullptr));
    host.next(WIPECAST_NOTICE_CLOSED);
    pollfd item{wipecast_node_descriptor(host.node), POLLIN, 0};
    CHECK(poll(&item, 1, 0) == 0);
}

}  // namespace
}  // namespace wipecast::test
