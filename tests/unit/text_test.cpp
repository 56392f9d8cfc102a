#include <wipecast/text.hpp>

#include <string>

#include <doctest/doctest.h>

#include <wipecast/error.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a duration is a number and a unit") {
    CHECK(parse_duration("0s") == 0ms);
    CHECK(parse_duration("250ms") == 250ms);
    CHECK(parse_duration("1.5s") == 1500ms);
    CHECK(parse_duration("010s") == 10s);
    CHECK(parse_duration(" 5 M\r") == 5min);
    CHECK(parse_duration("2h") == 2h);
    CHECK(parse_duration("1d") == 24h);
    for (const char* bad : {"", "3", "s", "-1s", "1e3s", "nans", "1,5s", "3s4", "3 weeks", "99999999999999999999d"}) {
        CAPTURE(bad);
        CHECK_THROWS_WITH_AS(static_cast<void>(parse_duration(bad)), doctest::Contains("250ms"), InvalidInput);
    }
}

TEST_CASE("a size is a number and perhaps a unit, decimal or binary") {
    CHECK(parse_size("512") == 512);
    CHECK(parse_size("512B") == 512);
    CHECK(parse_size("2kB") == 2000);
    CHECK(parse_size("1.5 kib") == 1536);
    CHECK(parse_size("64MB") == 64'000'000);
    CHECK(parse_size("64MiB") == 64 << 20);
    CHECK(parse_size("8GiB") == 8ULL << 30U);
    for (const char* bad : {"", "MiB", "-1", "0x10", "64M", "99999999999999999999GiB"}) {
        CAPTURE(bad);
        CHECK_THROWS_WITH_AS(static_cast<void>(parse_size(bad)), doctest::Contains("64MiB"), InvalidInput);
    }
}

TEST_CASE("durations and sizes are written in the largest unit that fits") {
    CHECK(format_duration(0ms) == "0ms");
    CHECK(format_duration(-1s) == "0ms");
    CHECK(format_duration(400us) == "0.4ms");
    CHECK(format_duration(250ms) == "250ms");
    CHECK(format_duration(2440ms) == "2.4s");
    CHECK(format_duration(9990ms) == "10s");
    CHECK(format_duration(5min) == "5m");
    CHECK(format_size(0) == "0B");
    CHECK(format_size(1023) == "1023B");
    CHECK(format_size(1536) == "1.5KiB");
    CHECK(format_size(64 << 20) == "64MiB");
}

TEST_CASE("printable leaves text alone, and escapes whatever could act on a terminal or a log") {
    CHECK(printable("sales 2024 é 日本 🙂") == "sales 2024 é 日本 🙂");
    CHECK(printable(std::string("a\n\r\t\0\x1b[2J\x7f", 10)) == R"(a\n\r\t\x00\x1b[2J\x7f)");
    CHECK(printable("\xc2\x9b") == "\\u009b");
    CHECK(printable("\xe2\x80\xa8") == "\\u2028");
    CHECK(printable(std::string{'\xe2', '\x80', '\xae'}) == "\\u202e");
    CHECK(printable("\xff\xe6\x97x") == R"(\xff\xe6\x97x)");
}

TEST_CASE("free text is made to fit without breaking a character") {
    CHECK(detail::fit_text("aé", 3) == "aé");
    CHECK(detail::fit_text("aé", 2) == "a");
    CHECK(detail::fit_text("a\xffz", 10) == "a\xef\xbf\xbdz");
    CHECK(detail::fit_text("\xff\xff", 5) == "\xef\xbf\xbd");
}

}  // namespace
}  // namespace wipecast
