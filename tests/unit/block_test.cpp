#include "lib/wire/block.hpp"

#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

namespace wipecast::detail {
namespace {

std::string updates_of(const std::vector<std::string>& keys) {
    BlockWriter block;
    for (const std::string& key : keys) block.add(1, key);
    return std::move(block).take();
}

TEST_CASE("a block gives back its events in order, whatever the length of a key") {
    std::vector<std::string> keys;
    for (const std::size_t size : {0, 1, 127, 128, 255, 256, 8192}) keys.emplace_back(size, 'k');
    const std::string block = updates_of(keys);
    CHECK(is_well_formed(block, keys.size()));
    CHECK_NOTHROW(check_block(block, keys.size()));

    std::vector<std::string> read;
    for (BlockReader reader(block); !reader.done();) read.emplace_back(reader.next().key);
    CHECK(read == keys);
    CHECK(BlockReader(block, 3).next().key == keys[3]);
    CHECK(BlockReader(block, keys.size()).done());
}

TEST_CASE("keys that share any part of the first come back exactly, and that part is stored once") {
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        std::string first;
        for (auto letters = random() % 150; letters > 0; --letters) first += random() % 2 == 0 ? "é" : "è";
        std::vector<std::string> keys{first};
        for (int index = 0; index < 20; ++index) {
            keys.push_back(first.substr(0, 2 * (random() % 150)) + "ê" + std::string(random() % 40, 'x'));
        }
        const std::string block = updates_of(keys);
        CHECK_NOTHROW(check_block(block, keys.size()));
        std::vector<std::string> read;
        for (BlockReader reader(block); !reader.done();) read.emplace_back(reader.next().key);
        CHECK(read == keys);
    }
    CHECK(updates_of({"customer/17", "customer/2"}).size() == 4 + 11 + 4 + 1);
}

TEST_CASE("codes 0 to 2 are the actions, and every other is a reset") {
    CHECK(PackedEvent{0}.action() == Action::create);
    CHECK(PackedEvent{1}.action() == Action::update);
    CHECK(PackedEvent{2}.action() == Action::drop);
    for (int code = 0; code < 256; ++code) {
        BlockWriter block;
        block.add(static_cast<std::uint8_t>(code), {});
        CHECK(BlockReader(block.view()).next().is_reset() == (code > 2));
    }
}

TEST_CASE("a block that is empty, miscounted, cut short or followed by more is not well formed") {
    const auto refuses = [](const std::string& block, std::uint64_t count) {
        CHECK_FALSE(is_well_formed(block, count));
        CHECK_THROWS_AS(check_block(block, count), InvalidInput);
    };
    const std::string block = updates_of({"sales", "costs"});
    refuses("", 0);
    for (const std::uint64_t count : {0UL, 1UL, 3UL, UINT64_MAX}) refuses(block, count);
    for (std::size_t size = 0; size < block.size(); ++size) refuses(block.substr(0, size), 2);
    refuses(block + '\x01', 2);
    refuses({"\x01\x00\xff\xffk", 5}, 1);
    refuses({"\x01\x01\x01\x00k", 5}, 1);
    refuses({"\x01\x00\x01\x00k\x01\x02\x00\x00", 9}, 2);
}

TEST_CASE("checking a block holds it and each of its keys to the limits") {
    CHECK_THROWS_AS(check_block(updates_of({"good", "\xff"}), 2), InvalidInput);
    CHECK_THROWS_AS(check_block(updates_of({std::string(limits::max_key_bytes + 1, 'k')}), 1), InvalidInput);

    const std::string longest(limits::max_key_bytes, 'k');
    CHECK_THROWS_AS(check_block(updates_of({longest, longest + 'k'}), 2), InvalidInput);
    CHECK_THROWS_AS(check_block(updates_of({"é", "\xc3x"}), 2), InvalidInput);

    std::vector<std::string> keys;
    for (char letter = 'a'; keys.size() < 16; ++letter)
        keys.emplace_back((max_block_bytes / 16) - packed_header_bytes, letter);
    CHECK_NOTHROW(check_block(updates_of(keys), keys.size()));
    keys.back() += 'k';
    CHECK_THROWS_WITH_AS(check_block(updates_of(keys), keys.size()), doctest::Contains("65536"), InvalidInput);
}

}  // namespace
}  // namespace wipecast::detail
