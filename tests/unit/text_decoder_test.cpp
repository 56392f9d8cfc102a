#include "lib/text/text_decoder.hpp"

#include <string>

#include <doctest/doctest.h>

#include <wipecast/error.hpp>

namespace wipecast {
namespace {

using namespace std::string_view_literals;

TEST_CASE("marked text decodes alike however it is cut into pieces") {
    for (const std::string_view bytes :
         {"a€😀"sv, "\xEF\xBB\xBF\x61€😀"sv, "\xFF\xFE\x61\0\xAC\x20\x3D\xD8\0\xDE"sv,
          "\xFE\xFF\0\x61\x20\xAC\xD8\x3D\xDE\0"sv, "\xFF\xFE\0\0\x61\0\0\0\xAC\x20\0\0\0\xF6\x01\0"sv,
          "\0\0\xFE\xFF\0\0\0\x61\0\0\x20\xAC\0\x01\xF6\0"sv}) {
        for (std::size_t size = 1; size <= bytes.size(); ++size) {
            detail::TextDecoder decoder;
            std::string text;
            for (std::size_t at = 0; at < bytes.size(); at += size) decoder.decode(bytes.substr(at, size), false, text);
            CHECK(text == "a€😀");
            decoder.decode("", true, text);
            CHECK(text == "a€😀");
        }
    }
}

TEST_CASE("bytes without a whole mark are not guessed at") {
    for (const std::string_view bytes : {""sv, "\xFF"sv, "\xEF\xBB"sv, "a\0b\0"sv, "caf\xE9"sv}) {
        std::string text;
        detail::TextDecoder().decode(bytes, true, text);
        CHECK(text == bytes);
    }
}

TEST_CASE("broken UTF-16 is refused after the text before it") {
    for (const std::string_view bytes : {"\xFF\xFE\x61\0\x62"sv, "\xFF\xFE\x61\0\0\xDE\x62\0"sv}) {
        std::string text;
        CHECK_THROWS_AS(detail::TextDecoder().decode(bytes, true, text), InvalidInput);
        CHECK(text == "a");
    }
}

}  // namespace
}  // namespace wipecast
