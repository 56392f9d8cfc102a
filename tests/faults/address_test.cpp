#include <netinet/in.h>
#include <sys/socket.h>

#include <doctest/doctest.h>

#include "tests/faults/listener_process.hpp"
#include "tests/support/broker_process.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

bool has_ipv6_loopback() {
    const Descriptor probe(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    return ::bind(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

std::string port_of(const std::string& endpoint) { return endpoint.substr(endpoint.rfind(':') + 1); }

/// A listener is ready only once both of its connections work.
void check_serves(const std::string& endpoint) {
    ListenerProcess listener(endpoint, "reader", {"cube"});
    listener.wait_until_ready();
    announce_numbered(endpoint, {"cube"}, 1, 3);
    CHECK(listener.wait_for_events(3));
    CHECK(listener.violation() == "");
}

void check_refused(const BrokerSetup& setup, const std::string& address, std::string_view cause) {
    const Outcome outcome = run(broker_command(setup));
    INFO(outcome.err);
    CHECK(outcome.exit_code == 1);
    CHECK(outcome.out == "");
    CHECK(lines(outcome.err).size() == 1);
    CHECK(outcome.err.find(address) != std::string::npos);
    CHECK(outcome.err.find(cause) != std::string::npos);
}

}  // namespace

TEST_CASE("a broker on port 0 reports the ports that it was given") {
    const BrokerProcess broker({.listen = "tcp://127.0.0.1:0"});
    CHECK(port_of(broker.endpoint()) != "0");
    CHECK(port_of(broker.events_endpoint()) != "0");
    check_serves(broker.endpoint());
}

TEST_CASE("a host name works for a broker") {
    const BrokerProcess broker({.listen = "tcp://localhost:0"});
    check_serves("tcp://localhost:" + port_of(broker.endpoint()));
}

TEST_CASE("localhost reaches a broker on 127.0.0.1") {
    const BrokerProcess broker;
    check_serves("tcp://localhost:" + port_of(broker.endpoint()));
}

TEST_CASE("a name lookup that sleeps five leases keeps no node from becoming and staying fresh") {
    const BrokerProcess broker({.lease = "2s"});
    TempDirectory directory;
    const std::string brokers = "tcp://slow.invalid:" + port_of(broker.endpoint()) + ',' + broker.endpoint();
    // AddressSanitizer would otherwise refuse a library that is loaded before its own.
    Process node({.args = {cli_program(), "--broker", brokers, "listen", "--json", "cube"},
                  .env = {"LD_PRELOAD=" WIPECAST_SLOW_RESOLVER, "SLOW_RESOLVER_GATE=" + directory.file("gate"),
                          "SLOW_RESOLVER_SECONDS=10", "ASAN_OPTIONS=verify_asan_link_order=0"}});
    node.wait_for_err("the lookup sleeps");
    node.wait_for_out(R"("type":"ready")");

    // The five leases count from here, so that a slow start cannot outlast them.
    directory.write("gate", "");
    node.wait_for_err("the lookup wakes");
    announce_numbered(broker.endpoint(), {"cube"}, 1, 1);
    node.wait_for_out("key-1");
    INFO(node.out());
    CHECK(node.out().find(R"("fresh":false)") == std::string::npos);
}

TEST_CASE("a broker serves over IPv6" * doctest::skip(!has_ipv6_loopback())) {
    const BrokerProcess broker({.listen = "tcp://[::1]:0"});
    CHECK(broker.endpoint().starts_with("tcp://[::1]:"));
    check_serves(broker.endpoint());
}

TEST_CASE("an address in use is a one-line error, and its owner goes on serving") {
    const BrokerProcess owner;
    const ReservedPort free_port;
    check_refused({.listen = owner.endpoint(), .events = free_port.endpoint()}, owner.endpoint(), "in use");
    check_refused({.listen = free_port.endpoint(), .events = owner.events_endpoint()}, owner.events_endpoint(),
                  "in use");
    check_serves(owner.endpoint());
}

TEST_CASE("an ipc path is refused while a broker serves it, and taken over once that one is killed") {
    const TempDirectory directory;
    const std::string path = directory.file("broker");
    BrokerProcess owner({.listen = "ipc://" + path});
    check_refused({.listen = "ipc://" + path}, path, "in use");
    check_serves(owner.endpoint());

    owner.restart();
    check_serves(owner.endpoint());
}

TEST_CASE("an ordinary file at an ipc path is refused and left as it was") {
    TempDirectory directory;
    const std::string path = directory.write("notes", "precious");
    check_refused({.listen = "ipc://" + path}, path, "not a socket");
    check_refused({.listen = "ipc://" + directory.file("broker"), .events = "ipc://" + path}, path, "not a socket");
    CHECK(directory.read("notes") == "precious");
}

}  // namespace wipecast::test
