#include "tests/input/reading.hpp"

#include <bit>
#include <string>
#include <string_view>

namespace wipecast::cli::test {
namespace {

template <typename Unit>
std::string encoded(const std::basic_string<Unit>& text, std::endian order) {
    std::string bytes;
    for (const Unit unit : text) {
        for (std::size_t index = 0; index < sizeof unit; ++index) {
            bytes += static_cast<char>(unit >> (8 * (order == std::endian::little ? index : sizeof unit - 1 - index)));
        }
    }
    return bytes;
}

std::string utf16(const std::u16string& text, std::endian order) { return encoded(u"\uFEFF" + text, order); }

}  // namespace

TEST_CASE("every encoding with a byte-order mark gives the same events") {
    const std::string expected = "<café/drop/皇😀>";
    CHECK(parsed("\uFEFFcafé,drop,皇😀\n") == expected);
    CHECK(parsed("\uFEFF\"entity\",action,key\ncafé,drop,皇😀\n") == expected);
    for (const std::endian order : {std::endian::little, std::endian::big}) {
        CHECK(parsed(utf16(u"Entity\tAction\tKey\r\ncafé\tdrop\t皇😀\r\n", order)) == expected);
        CHECK(parsed(utf16(uR"([{"entity":"café","action":"drop","key":"皇😀"}])", order)) == expected);
        CHECK(parsed(encoded(std::u32string(U"\uFEFFcafé,drop,皇😀"), order)) == expected);
        CHECK(parsed(utf16(u"", order)) == std::string());
    }
}

TEST_CASE("long UTF-16 that grows when decoded loses nothing") {
    std::u16string text;
    std::string expected;
    for (int row = 0; row < 100; ++row) {
        text += u"a,drop," + std::u16string(1000, u'皇') + u"\n";
        expected += "<a/drop/";
        for (int count = 0; count < 1000; ++count) expected += "皇";
        expected += ">";
    }
    CHECK(transcript_of(memory_source(utf16(text, std::endian::little))) == expected);
}

TEST_CASE("broken text is reported on its own line") {
    const std::u16string lone_surrogate(1, char16_t{0xD800});
    check_rejected(utf16(u"a,drop,x\nb,drop," + lone_surrogate + u"y\n", std::endian::little),
                   "<a/drop/x>line 2: not valid UTF-16LE");
    check_rejected(utf16(u"a,drop,x\nb,drop,", std::endian::big) + "y",
                   "<a/drop/x>line 2: the input ends in the middle of a UTF-16BE character");
    check_rejected(utf16(u"\r\n" + lone_surrogate + u"y\n", std::endian::big), "line 2: not valid UTF-16BE");
    check_rejected("a,drop,x\nb,drop,caf\xE9\n", R"(<a/drop/x>line 2: key "caf\xe9" is not valid UTF-8)");
    check_rejected("caf\xE9" + std::string(55, 'x') + "é", R"(line 1: "caf\xe9)" + std::string(55, 'x') + "...\" is");
    check_rejected("{\"key\":\"caf\xE9\"}", "line 1: not valid JSON: invalid string: ill-formed UTF-8");
}

TEST_CASE("a file that is not text is named for what it is") {
    check_rejected("PK\x03\x04\x14", "line 1: this is a workbook");
    check_rejected("\x1F\x8B\x08", "line 1: this is compressed with gzip");
    check_rejected(encoded(std::u16string(u"a,drop,x\n"), std::endian::little),
                   "line 1: this is binary data, or UTF-16 with no byte-order mark");
}

}  // namespace wipecast::cli::test
