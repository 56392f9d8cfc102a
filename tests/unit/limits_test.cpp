#include <wipecast/limits.hpp>

#include <string>

#include <doctest/doctest.h>

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>

namespace wipecast {
namespace {

TEST_CASE("an entity is 1 to 255 bytes, however many characters that is") {
    for (const std::string& entity : {std::string("a"), std::string("Cube desc/é🙂"), std::string(255, 'e')}) {
        CHECK_NOTHROW(check_entity(entity));
    }
    CHECK_THROWS_WITH_AS(check_entity(""), doctest::Contains("empty"), InvalidInput);
    CHECK_THROWS_WITH_AS(check_entity(std::string(254, 'e') + "é"), "entity is 256 bytes and the limit is 255",
                         InvalidInput);
}

TEST_CASE("an entity has no control character and is valid UTF-8, and the error shows it safely") {
    for (const std::string& control : {std::string(1, '\0'), std::string("\t"), std::string("\x1f"),
                                       std::string("\x7f"), std::string("\xc2\x80"), std::string("\xc2\x9f")}) {
        CHECK_THROWS_WITH_AS(check_entity("a" + control), doctest::Contains("control character"), InvalidInput);
    }
    CHECK_THROWS_WITH_AS(check_entity("a\n\x1b"), doctest::Contains(R"("a\n\x1b")"), InvalidInput);
    for (const char* broken : {"\xff", "a\xc3", "\xc0\xaf", "\xed\xa0\x80"}) {
        CHECK_THROWS_WITH_AS(check_entity(broken), doctest::Contains("UTF-8"), InvalidInput);
    }
}

TEST_CASE("a key is 0 to 8,192 bytes, and may hold control characters") {
    for (const std::string& key : {std::string(), std::string("a\n\t\x01\x7f é"), std::string(8192, 'k')}) {
        CHECK_NOTHROW(check_key(key));
    }
    CHECK_THROWS_WITH_AS(check_key(std::string(8193, 'k')), doctest::Contains("8193 bytes and the limit is 8192"),
                         InvalidInput);
}

TEST_CASE("a NUL or a stray byte is found at every place in a key of every short length") {
    for (std::size_t size = 1; size <= 25; ++size) {
        for (std::size_t place = 0; place < size; ++place) {
            std::string key(size, 'k');
            key[place] = '\0';
            CHECK_THROWS_WITH_AS(check_key(key), doctest::Contains("NUL"), InvalidInput);
            for (const char stray : {'\x80', '\xff'}) {
                key[place] = stray;
                CHECK_THROWS_WITH_AS(check_key(key), doctest::Contains("UTF-8"), InvalidInput);
            }
        }
    }
}

TEST_CASE("actions are read in any letter case, and entities are not") {
    CHECK(parse_action("create") == Action::create);
    CHECK(parse_action("UPDATE") == Action::update);
    CHECK(parse_action("Drop") == Action::drop);
    CHECK_THROWS_WITH_AS(static_cast<void>(parse_action("upsert")),
                         R"(unknown action "upsert"; use create, update or drop)", InvalidInput);
    CHECK(is_built_in("project_acl"));
    CHECK_FALSE(is_built_in("ALL"));
    CHECK_FALSE(is_built_in("project"));
}

}  // namespace
}  // namespace wipecast
