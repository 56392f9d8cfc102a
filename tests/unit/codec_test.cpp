#include "lib/wire/codec.hpp"

#include <random>
#include <set>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wipecast/limits.hpp>

namespace wipecast::detail {
namespace {

using namespace std::string_literals;

template <typename Message>
std::string encoded(const Message& message) {
    std::string bytes;
    encode(message, bytes);
    return bytes;
}

/// Decodes as either direction, and encodes again. Empty if both refuse it.
std::string recoded(std::string_view frame) {
    if (const auto message = decode_node_message(frame)) return encoded(*message);
    if (const auto message = decode_broker_message(frame)) return encoded(*message);
    return {};
}

bool refused(std::string_view frame) { return recoded(frame).empty(); }

Report full_report() {
    const WallTime time(Millis(1'700'000'000'123));
    return {
        1,
        2,
        false,
        "refusal",
        {"0.1.0",
         3,
         4,
         Millis(5),
         Millis(6),
         7,
         8,
         {9, 10, 11, 12, 13, 14},
         25,
         BrokerRole::standby,
         26,
         "leader",
         "standing by"},
        {{"node", 15, "host", {"a", "b"}, 16, true, true, true, "reason", 17, Millis(18), 19, Millis(20), "unheard"}},
        {{"lost", 21, "lost host", time}},
        {{"failed", "cube", "key", 22, "why", 23, 24, time}}};
}

/// One message of each type, with no field left at its default.
std::vector<std::string> samples() {
    const Block block = std::make_shared<const std::string>("\x01\x01\x00k"s);
    std::vector<std::string> frames;
    for (const auto& body : std::vector<decltype(NodeMessage::body)>{
             Hello{2, 3, 4, 5, "näme", "host", true, 6, 7, 8, 9, true},
             Subscribe{1, {"a", "b"}, {{"c", true, 300, 200}}, true, true, Scan::from_start, "after"},
             Announce{1, {{2, "cube", 1, block}, {3, "table", 1, block}}, true},
             Ack{1, {{"cube", 3, 2, 70'000, true, 5, "trouble", 6, true}}, 7},
             Heartbeat{1, "unheard", {{"cube", 2, 3, 4, 5, 6, 7, 8, 9}}, {{10, "cube", "key"}}},
             Query{1, Subject::failures}, Goodbye{}, Watermark{"shop", 1, 2, {{"cube", 3, true, "trouble"}}, 4},
             SyncRequest{1, {"cube"}}}) {
        frames.push_back(encoded(NodeMessage{UINT64_MAX, 300, 1ULL << 40U, body}));
    }
    for (const auto& body : std::vector<decltype(BrokerMessage::body)>{
             Welcome{2, 3, 4, "inproc://events", Millis(3000), Millis(250), false, 5},
             Rejected{"no"},
             Rejoin{1, 2},
             Subscribed{1, {{"cube", 2, 3}}, true, "refusal", true},
             Safe{{{"cube", 1}}},
             Events{{{"cube", 2, 1, "origin", 3, block}}},
             Pulse{},
             Retry{"cube", 1, 2},
             ResetOrder{"cube", 1, "reason", true},
             Grant{1, 2, false, {{"cube", 3, true, "shop"}}, Millis(4)},
             Accepted{1, Millis(2), Millis(3)},
             Refused{1, "reason"},
             Settled{{{1, 2, {{"node", 3, true, 4, "why"}}, 5, 6}},
                     std::make_shared<const std::vector<StragglerRange>>(
                         1, StragglerRange{"node", 7, true, 8, 9, "why", true})},
             Stalled{"reason"},
             Failed{full_report().failures[0]},
             full_report(),
             Standby{1, full_report().broker},
             MarkRequest{"shop", 1},
             Gaps{"shop", {{"cube", 1, true}}, {"table"}, "advice"},
             Synced{1, true, Code::unguarded, "reason", 2, {{"node", 3, true, 4, "why", true}}}}) {
        frames.push_back(encoded(BrokerMessage{UINT64_MAX, 300, 1ULL << 40U, body}));
    }
    return frames;
}

/// A heartbeat whose beat is 4, followed by one more field.
std::string heartbeat_with(std::string_view extra) { return "\x96\xa9heartbeat\x01\x02\x03\x04"s.append(extra); }

std::string rejected_with(std::string_view reason) { return "\x95\xa8rejected\x01\x02\x03"s.append(reason); }

TEST_CASE("every type of message survives a round trip, and only in its own direction") {
    std::set<std::size_t> node_types;
    std::set<std::size_t> broker_types;
    for (const std::string& frame : samples()) {
        CHECK(recoded(frame) == frame);
        const auto from_node = decode_node_message(frame);
        const auto from_broker = decode_broker_message(frame);
        CHECK(from_node.has_value() != from_broker.has_value());
        if (from_node) node_types.insert(from_node->body.index());
        if (from_broker) broker_types.insert(from_broker->body.index());
    }
    CHECK(node_types.size() == std::variant_size_v<decltype(NodeMessage::body)>);
    CHECK(broker_types.size() == std::variant_size_v<decltype(BrokerMessage::body)>);
}

TEST_CASE("a standby's answer carries its role, the term, the leader and the reason") {
    const auto message = decode_broker_message(encoded(BrokerMessage{.body = Standby{7, full_report().broker}}));
    REQUIRE(message.has_value());
    const auto& standby = std::get<Standby>(message->body);
    CHECK(standby.attempt == 7);
    CHECK(standby.broker.store_bytes == 25);
    CHECK(standby.broker.role == BrokerRole::standby);
    CHECK(standby.broker.term == 26);
    CHECK(standby.broker.leader == "leader");
    CHECK(standby.broker.reason == "standing by");
}

TEST_CASE("an unknown role is refused") {
    std::string frame = encoded(BrokerMessage{.body = Standby{1, {.role = BrokerRole::standby}}});
    REQUIRE(frame.ends_with("\x01\x00\xa0\xa0"s));
    CHECK_FALSE(refused(frame));
    frame[frame.size() - 4] = '\x02';
    CHECK(refused(frame));
}

TEST_CASE("encoding appends") {
    std::string bytes = "topic";
    encode(NodeMessage{1, 2, 3, Heartbeat{4}}, bytes);
    CHECK(bytes == "topic\x95\xa9heartbeat\x01\x02\x03\x04");
}

TEST_CASE("a message that is cut short, or followed by anything, is refused") {
    for (const std::string& frame : samples()) {
        for (std::size_t size = 0; size < frame.size(); ++size) REQUIRE(refused(frame.substr(0, size)));
        CHECK(refused(frame + '\0'));
        CHECK(refused(frame + frame));
    }
}

TEST_CASE("a damaged message is refused, or else reads as one that survives a round trip") {
    std::seed_seq seed{20240607};
    std::mt19937 random(seed);
    int survivors = 0;
    int refusals = 0;
    for (const std::string& sample : samples()) {
        for (int round = 0; round < 1000; ++round) {
            std::string frame = sample;
            for (auto changes = 1 + (random() % 3); changes > 0; --changes) {
                const std::size_t place = random() % frame.size();
                const auto byte = static_cast<char>(random());
                switch (random() % 3) {
                    case 0: frame[place] = byte; break;
                    case 1: frame.insert(place, 1, byte); break;
                    default: frame.erase(place, 1);
                }
            }
            const std::string again = recoded(frame);
            ++(again.empty() ? refusals : survivors);
            REQUIRE(recoded(again) == again);
        }
    }
    CHECK(survivors > 100);
    CHECK(refusals > 100);
}

TEST_CASE("an extra field of any type is ignored") {
    for (const std::string& extra : {"\xc0"s, "\xff"s, "\xca\x40\x40\0\0"s, "\xc4\x01\xff"s, "\xd4\x01\x02"s, "\x90"s,
                                     "\x80"s, "\x92\x91\x01\x81\xa1k\x92\x01\x02"s}) {
        CHECK(recoded(heartbeat_with(extra)) == encoded(NodeMessage{1, 2, 3, Heartbeat{4}}));
    }
    CHECK(recoded("\x95\xa7goodbye\x01\x02\x03\xa1x") == encoded(NodeMessage{1, 2, 3, Goodbye{}}));
}

TEST_CASE("an optional field is read if it is there, and may be absent") {
    CHECK(recoded(heartbeat_with("\xa1x")) == encoded(NodeMessage{1, 2, 3, Heartbeat{4, "x"}}));
    CHECK_FALSE(refused("\x95\xa9heartbeat\x01\x02\x03\x04"));
    CHECK(refused("\x94\xa9heartbeat\x01\x02\x03"));
}

TEST_CASE("an extra field in a record does not shift the fields after the record") {
    const std::string frame =
        "\x98\xaasubscribed\x01\x02\x03\x04\x92"
        "\x94\xa1x\x05\x06\x92\x07\x08"
        "\x93\xa1y\x09\x0a"
        "\xc3\xa2no";
    CHECK(recoded(frame) == encoded(BrokerMessage{1, 2, 3, Subscribed{4, {{"x", 5, 6}, {"y", 9, 10}}, true, "no"}}));
}

TEST_CASE("a number is read in any of its widths, signed ones too") {
    for (const std::string& four :
         {"\xcc\x04"s, "\xcd\0\x04"s, "\xcf\0\0\0\0\0\0\0\x04"s, "\xd0\x04"s, "\xd1\0\x04"s}) {
        CHECK(recoded("\x95\xa9heartbeat\x01\x02\x03" + four) == encoded(NodeMessage{1, 2, 3, Heartbeat{4}}));
    }
}

TEST_CASE("a size that the bytes do not bear out is refused") {
    for (const char marker : {'\xdd', '\xdf', '\xdb', '\xc6', '\xc9'}) {  // array, map, str, bin, ext
        for (const std::string& size : {"\xff\xff\xff\xff"s, "\x7f\xff\xff\xff"s, "\0\x0f\0\0"s}) {
            CHECK(refused(marker + size));
            CHECK(refused(heartbeat_with(marker + size + "\x01\x01")));
        }
    }
}

TEST_CASE("deep nesting is refused, in arrays and in maps") {
    std::string maps;
    for (int depth = 0; depth < 100'000; ++depth) maps += "\x81\x01";
    CHECK(refused(heartbeat_with(maps + '\x01')));
    CHECK(refused(heartbeat_with(std::string(500'000, '\x91') + '\x01')));
    CHECK_FALSE(refused(heartbeat_with(std::string(4, '\x91') + '\x01')));
}

TEST_CASE("text must be a str of valid UTF-8") {
    CHECK_FALSE(refused(rejected_with("\xa2\xc3\xa9")));
    CHECK(refused(rejected_with("\xc4\x02no")));            // bin
    CHECK(refused(rejected_with("\xa1\xc3")));              // cut short
    CHECK(refused(rejected_with("\xa2\xc0\x80")));          // overlong
    CHECK(refused(rejected_with("\xa3\xed\xa0\x80")));      // surrogate
    CHECK(refused(rejected_with("\xa4\xf4\x90\x80\x80")));  // beyond Unicode
}

TEST_CASE("a field of the wrong type is refused") {
    for (const std::string& beat : {"\xc0"s, "\xff"s, "\xc3"s, "\xca\x40\x80\0\0"s, "\xa1x"s, "\x91\x04"s, "\x80"s}) {
        CHECK(refused("\x95\xa9heartbeat\x01\x02\x03" + beat));
    }
    const std::string announce = "\x96\xa8"s + "announce\x01\x02\x03\x01\x91\x94\x01\xa1x\x01";
    CHECK_FALSE(refused(announce + "\xc4\x03\x01\0\0"s));
    CHECK(refused(announce + "\xa3\x01\0\0"s));
}

TEST_CASE("an array that lacks fields is refused, and does not borrow them from what follows") {
    CHECK(refused("\x90"));
    CHECK(refused("\x91\xa9heartbeat"));
    CHECK(refused("\x94\xa9heartbeat\x01\x02\x03"));
    CHECK(refused("\x99\xaasubscribed\x01\x02\x03\x04\x91\x92\xa1x\x05\x06\xc3\xa0"));
}

TEST_CASE("a message must be an array that begins with a known type") {
    CHECK(refused("\x95\xa9heartBeat\x01\x02\x03\x04"));
    CHECK(refused("\x95\x00\x01\x02\x03\x04"s));
    CHECK(refused("\xa9heartbeat"));
    CHECK(refused("\x83\xa9heartbeat\x01\x02\x03\x04\x05"));
}

TEST_CASE("a duration too long for a clock is refused") {
    CHECK(refused(encoded(BrokerMessage{.body = Welcome{.lease = Millis::max()}})));
}

TEST_CASE("a frame may be 1 MiB and no more") {
    const auto of_size = [](std::size_t size) {
        const std::size_t overhead = rejected_with("\xdb....").size();
        return encoded(BrokerMessage{.body = Rejected{std::string(size - overhead, 'x')}});
    };
    REQUIRE(of_size(limits::max_frame_bytes).size() == limits::max_frame_bytes);
    CHECK_FALSE(refused(of_size(limits::max_frame_bytes)));
    CHECK(refused(of_size(limits::max_frame_bytes + 1)));
}

}  // namespace
}  // namespace wipecast::detail
