#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <wipecast/limits.hpp>

#include "tests/inproc/transcript.hpp"
#include "tests/safety/checks.hpp"
#include "tests/safety/raw_peer.hpp"
#include "tests/support/broker_process.hpp"
#include "tests/support/bulk.hpp"
#include "tests/support/programs.hpp"

namespace wipecast::test {
namespace {

/// A sanitizer reserves terabytes, and holds on to what is freed.
constexpr bool memory_is_measurable = bulk(10) == 10;

std::string proc_path(BrokerProcess& broker, const std::string& name) {
    return "/proc/" + std::to_string(broker.process().pid()) + '/' + name;
}

std::int64_t memory_kib(BrokerProcess& broker, const std::string& field = "VmRSS:") {
    std::ifstream status(proc_path(broker, "status"));
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with(field)) return std::stoll(line.substr(field.size()));
    }
    throw std::runtime_error("the broker has no " + field);
}

std::ptrdiff_t open_descriptors(BrokerProcess& broker) {
    return std::distance(std::filesystem::directory_iterator(proc_path(broker, "fd")), {});
}

/// Sends a bad message of the kind that `number` picks. True if the broker must count it as malformed.
bool send_bad_message(RawPeer& peer, std::uint64_t number) {
    static const std::string oversized(limits::max_frame_bytes + 1, 'x');
    static const std::vector<std::string> malformed{"\xc1", "\xdd\xff\xff\xff\xff", "\x91\xdb\xff\xff\xff\xff",
                                                    std::string(4000, '\x91'), "\x97\xa8" + std::string("announce")};
    const std::uint64_t kind = number % 10;
    if (kind < malformed.size()) {
        peer.send_bytes(number % 100 == 0 ? oversized : malformed[kind]);
        return true;
    }
    if (kind == 5) peer.send(detail::Announce{number, {raw_update(number, "cube", std::string(9000, 'k'))}});
    if (kind == 6) peer.send(detail::Announce{1, {raw_update(number + 100, "cube", "after a gap")}});
    if (kind == 7) peer.send(detail::Subscribe{.request = number, .add = {{.entity = std::to_string(number)}}});
    if (kind == 8) peer.send(detail::Hello{.name = std::string(1000, 'n')});
    if (kind == 9) peer.send(detail::Ack{UINT64_MAX - number, {{.entity = "other", .received = number}}});
    return false;
}

TEST_CASE("under a 512 MiB cap, a flood of bad messages costs a well-behaved node nothing") {
    BrokerProcess broker({.lease = "10s"});
    if (memory_is_measurable) {
        // RLIMIT_AS would count the address space that malloc reserves for each thread and never uses.
        const rlimit cap{rlim_t{512} << 20U, rlim_t{512} << 20U};
        REQUIRE(::prlimit(broker.process().pid(), RLIMIT_DATA, &cap, nullptr) == 0);
    }
    Transcript heard;
    Broadcaster node({.broker = broker.endpoint()});
    const Subscription subscription = heard.follow(node, "cube");
    REQUIRE(node.wait_fresh(patience));
    RawPeer flooder({.broker = broker.endpoint()});
    REQUIRE(flooder.hello(1).empty());

    constexpr unsigned messages = bulk(100'000U);
    std::uint64_t malformed = 0;
    int events = 0;
    for (unsigned number = 1; number <= messages; ++number) {
        malformed += send_bad_message(flooder, number) ? 1 : 0;
        if (number % 20 == 0) node.announce("cube", Action::update, std::to_string(++events));
    }
    REQUIRE(eventually([&] { return node.status(patience).broker.counters.malformed == malformed; }));
    REQUIRE(heard.awaits("cube update " + std::to_string(events)));
    CHECK(heard.text() == numbered_updates("cube", 1, events));
    CHECK(eventually([&] { return node.status(patience).broker.counters.refused == messages / 5; }));
    MESSAGE("peak resident KiB: ", memory_kib(broker, "VmHWM:"));
}

TEST_CASE("with a frozen listener and a full log, ten times the events add at most 20% to the broker's memory") {
    const std::uint64_t retain = bulk(std::uint64_t{64} << 20U);
    BrokerProcess broker({.lease = "3s", .flags = {"--retain", std::to_string(retain >> 10U) + "KiB"}});
    Process frozen({{cli_program(), "listen", "cube", "--broker", broker.endpoint()}});
    frozen.wait_for_err("ready");
    frozen.signal(SIGSTOP);
    // With a subscriber left, events are still broadcast once the frozen one counts as lost.
    Broadcaster node({.broker = broker.endpoint(), .when_full = WhenFull::wait});
    const Subscription subscription = node.on("cube", [](const Event&) {}, [](const Reset&) {});
    REQUIRE(node.wait_fresh(patience));

    const std::string filler(1000, 'k');
    const std::uint64_t log_events = retain / filler.size();
    const auto announce = [&](std::uint64_t count) {
        for (std::uint64_t number = 1; number <= count; ++number) {
            const Ticket ticket = node.announce("cube", Action::update, std::to_string(number) + filler);
            if (number % 1000 == 0 || number == count) REQUIRE(ticket.wait_accepted(patience).accepted());
        }
    };
    announce(log_events);
    REQUIRE(node.status(patience).broker.log_bytes > retain * 95 / 100);
    const std::int64_t full = memory_kib(broker);
    announce(10 * log_events);
    const std::int64_t later = memory_kib(broker);
    MESSAGE("resident KiB with a full log: ", full, "; after ten times as much: ", later);
    if (memory_is_measurable) CHECK(later <= full * 120 / 100);
    CHECK(node.status(patience).broker.log_bytes <= retain);
}

/// Connects to both ports, joins, subscribes and leaves.
void pay_visit(const Options& options, const std::string& events, std::uint64_t secret) {
    RawPeer peer(options);
    peer.open_events(events);
    if (const std::string reason = peer.hello(secret); !reason.empty()) throw std::runtime_error(reason);
    peer.send(detail::Subscribe{.request = 1, .add = {{.entity = std::to_string(secret)}}});
    if (secret % 100 != 0) peer.send(detail::Goodbye{});  // The others vanish without a word.
    peer.await<detail::Subscribed>();
}

TEST_CASE("connects and disconnects leave no growth in memory or descriptors") {
    BrokerProcess broker;
    const Broadcaster asker({.broker = broker.endpoint()});
    REQUIRE(asker.status(patience).nodes.empty());
    const std::ptrdiff_t descriptors = open_descriptors(broker);
    const Options options{.broker = broker.endpoint(), .context = Context()};
    std::uint64_t secret = 0;
    // The first visit pages in code.
    pay_visit(options, broker.events_endpoint(), ++secret);
    const std::int64_t at_first = memory_kib(broker);
    for (int visit = 0; visit < bulk(10'000); ++visit) pay_visit(options, broker.events_endpoint(), ++secret);
    CHECK(eventually([&] { return asker.status(patience).broker.entities == 0; }));
    CHECK(eventually([&] { return open_descriptors(broker) <= descriptors; }));
    // The allowance is for the records of lost nodes, and for pages that they keep from being given back.
    if (memory_is_measurable) CHECK(eventually([&] { return memory_kib(broker) <= at_first + 1536; }));
    MESSAGE("resident KiB: ", at_first, " then ", memory_kib(broker), "; descriptors: ", descriptors, " then ",
            open_descriptors(broker));
}

}  // namespace
}  // namespace wipecast::test
