// Holds the worked example of docs/protocol.md to the codec.

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "lib/wire/block.hpp"
#include "lib/wire/codec.hpp"
#include "lib/wire/topic.hpp"

namespace wipecast::detail {
namespace {

/// The bytes of each `hex` code block of the page.
std::vector<std::string> frames_on_page() {
    std::ifstream page(WIPECAST_PROTOCOL_PAGE);
    std::vector<std::string> frames;
    for (std::string line; std::getline(page, line);) {
        if (line != "```hex") continue;
        std::string& frame = frames.emplace_back();
        while (std::getline(page, line) && line != "```") {
            std::istringstream digits(line.substr(0, line.find('#')));
            for (unsigned byte = 0; digits >> std::hex >> byte;) frame += static_cast<char>(byte);
        }
    }
    return frames;
}

TEST_CASE("the bytes on the protocol page are those that the codec writes") {
    BlockWriter packed;
    packed.add(static_cast<std::uint8_t>(Action::update), "sales");
    const Block block = std::make_shared<const std::string>(packed.view());
    const Chunk chunk{.id = 1, .entity = "cube", .count = 1, .block = block};
    const Batch batch{.entity = "cube", .first = 42, .count = 1, .origin = "etl-1", .origin_id = 5, .block = block};
    const EntityAck cursor{.entity = "cube", .received = 42, .applied = 42};

    std::vector<std::string> frames{"", topic::of_entity("cube"), ""};
    encode(NodeMessage{.run = 7, .session = 2, .secret = 1000, .body = Announce{1, {chunk}}}, frames[0]);
    encode(BrokerMessage{.run = 7, .position = 99, .body = Events{{batch}}}, frames[1]);
    encode(NodeMessage{.run = 7, .session = 3, .secret = 2000, .body = Ack{1, {cursor}}}, frames[2]);
    CHECK(frames_on_page() == frames);
}

}  // namespace
}  // namespace wipecast::detail
