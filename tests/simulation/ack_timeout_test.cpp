#include <doctest/doctest.h>

#include "broker/core/broker_core.hpp"
#include "lib/wire/block.hpp"

namespace wipecast::detail {
namespace {

TEST_CASE("a broadcast queued behind others that are arriving costs no attempt, but one that they overtake does") {
    std::string arrives;
    std::uint64_t resent_at_first = 0;
    SUBCASE("an earlier one arrives") { arrives = "first"; }
    SUBCASE("a later one arrives") {
        arrives = "second";
        resent_at_first = 1;
    }
    const auto at = [](int milliseconds) { return long_ago + Millis(1000 + milliseconds); };
    BrokerCore broker({.run = 1, .ack_timeout = Millis(250)}, {.history = 1}, at(0));
    const auto say = [&](auto body, int time) {
        broker.on_message({}, {.run = 1, .session = 1, .secret = 1, .body = std::move(body)}, at(time));
    };
    const auto resent_by = [&](int time) {
        broker.on_deadline(at(time));
        return broker.status(at(time)).broker.counters.retransmissions;
    };
    BlockWriter writer;
    writer.add(1, "k");
    const Block block = std::make_shared<const std::string>(writer.view());
    say(Hello{}, 0);
    say(Subscribe{.request = 1, .add = {{.entity = "first"}, {.entity = "second"}}, .complete = true}, 0);
    say(Announce{.oldest = 1, .chunks = {{1, "first", 1, block}, {2, "second", 1, block}}}, 0);
    broker.on_committed(2, at(0));

    say(Ack{.number = 1, .entities = {{.entity = arrives, .received = 1, .applied = 1}}}, 200);
    CHECK(resent_by(250) == resent_at_first);
    CHECK(resent_by(450) == 1);
}

}  // namespace
}  // namespace wipecast::detail
