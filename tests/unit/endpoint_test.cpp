#include "lib/net/endpoint.hpp"

#include <string>

#include <doctest/doctest.h>

#include <wipecast/error.hpp>

namespace wipecast::detail {
namespace {

void check_address_refused(const std::string& text, const char* cause) {
    CAPTURE(text);
    CHECK_THROWS_WITH_AS(static_cast<void>(Endpoint::parse(text)), doctest::Contains(cause), InvalidInput);
}

TEST_CASE("an address reads back as it was written") {
    for (const std::string text : {"tcp://127.0.0.1:7570", "tcp://localhost:65535", "tcp://[::1]:1", "tcp://*:0",
                                   "ipc:///run/wipe cast.sock", "ipc://relative", "inproc://a:b"}) {
        CHECK(Endpoint::parse(text).text() == text);
    }
    CHECK(Endpoint::parse("tcp://[::1]:7570") == Endpoint{.place = "::1", .port = 7570});
}

TEST_CASE("the scheme may be left out, or in any letter case") {
    CHECK(Endpoint::parse("localhost:07570").text() == "tcp://localhost:7570");
    CHECK(Endpoint::parse("[::1]:*").text() == "tcp://[::1]:0");
    CHECK(Endpoint::parse("IPC://Path").text() == "ipc://Path");
}

TEST_CASE("a bad address is refused with its cause") {
    for (const char* port : {"65536", "99999", "-1", "", "http", "7570/", "75 70"}) {
        check_address_refused(std::string("tcp://localhost:") + port, "65535");
    }
    check_address_refused("", "port");
    check_address_refused("tcp://localhost", "port");
    check_address_refused("tcp://[::1]", "port");
    check_address_refused("tcp://::1:7570", "brackets");
    check_address_refused("tcp://:7570", "host");
    check_address_refused("tcp://lo;localhost:7570", "host");
    check_address_refused("http://localhost:7570", "tcp://, ipc:// or inproc://");
    check_address_refused("ipc://", "path");
    check_address_refused("ipc://" + std::string(108, 'p'), "107 bytes");
    check_address_refused("inproc://", "name");
    check_address_refused(std::string("inproc://a\0b", 12), "control character");
}

TEST_CASE("addresses to connect to have commas between them, and each names one host and one port") {
    CHECK(Endpoint::parse_targets("localhost:1 , ipc://two") ==
          std::vector{Endpoint::parse("localhost:1"), Endpoint::parse("ipc://two")});
    for (const char* bad : {"", "localhost:1,", "tcp://*:7570", "localhost:0", "localhost:1,localhost:*"}) {
        CAPTURE(bad);
        CHECK_THROWS_AS(static_cast<void>(Endpoint::parse_targets(bad)), InvalidInput);
    }
}

TEST_CASE("wildcard and loopback hosts are known in each of their forms") {
    for (const char* text : {"*:1", "0.0.0.0:1", "[::]:1"}) {
        CHECK(Endpoint::parse(text).is_wildcard());
        CHECK_FALSE(Endpoint::parse(text).is_loopback());
    }
    for (const char* text : {"127.0.0.1:1", "127.8.9.10:1", "[::1]:1", "[::ffff:127.0.0.1]:1"}) {
        CHECK(Endpoint::parse(text).is_loopback());
        CHECK_FALSE(Endpoint::parse(text).is_wildcard());
    }
}

TEST_CASE("an address without a host name resolves to itself") {
    for (const char* text : {"127.0.0.1:7570", "[::1]:7570", "*:7570", "ipc://path"}) {
        CHECK(Endpoint::parse(text).resolve() == std::vector{Endpoint::parse(text)});
    }
}

}  // namespace
}  // namespace wipecast::detail
