// A running broker whose store will not take a write.

#include <sys/resource.h>

#include <doctest/doctest.h>

#include "broker/store/sqlite.hpp"
#include "tests/store/reader.hpp"
#include "tests/support/broker_process.hpp"
#include "tests/support/proxy.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

struct ServingBroker {
    TempDirectory directory;
    BrokerProcess broker{{.lease = "600ms", .store = directory.file("log.db")}};
    Reader reader{{.broker = broker.endpoint()}};

    /// Returns the limit that it replaced.
    rlim_t limit_file_size(rlim_t bytes) {
        rlimit limit{};
        checked(prlimit(broker.process().pid(), RLIMIT_FSIZE, nullptr, &limit), "prlimit");
        const rlim_t before = std::exchange(limit.rlim_cur, bytes);
        checked(prlimit(broker.process().pid(), RLIMIT_FSIZE, &limit, nullptr), "prlimit");
        return before;
    }
};

}  // namespace

TEST_CASE_FIXTURE(ServingBroker, "on a full disk announcements wait, the log says why, and they go on with space") {
    announce_accepted(reader.node(), "before");
    REQUIRE(reader.hears("before"));
    const rlim_t usual = limit_file_size(1);
    const Ticket first = reader.node().announce("cube", Action::update, "first");
    broker.process().wait_for_err("(File too large); announcements wait until it works");
    const Ticket second = reader.node().announce("cube", Action::update, "second");
    CHECK_FALSE(second.wait_accepted(std::chrono::milliseconds(300)).accepted());
    CHECK_FALSE(first.receipt().accepted());
    CHECK(reader.keys() == "before ");

    SUBCASE("space returns") {
        limit_file_size(usual);
        broker.process().wait_for_err("the store takes writes again");
    }
    SUBCASE("the broker is killed first") { broker.restart(); }
    CHECK(second.wait(patience).settled());
    CHECK(reader.hears("second"));
    CHECK(reader.keys() == "before first second ");
    CHECK(reader.resets() == 0);
}

TEST_CASE_FIXTURE(ServingBroker, "a commit that blocks for longer than a lease delays acceptance but not freshness") {
    detail::sqlite::Database other(directory.file("log.db"));
    other.execute("BEGIN IMMEDIATE");
    const Ticket ticket = reader.node().announce("cube", Action::update, "sales");
    bool stayed_fresh = true;
    // SQLite waits a second for the lock.
    REQUIRE(eventually([&] {
        stayed_fresh = stayed_fresh && reader.node().fresh("cube");
        return broker.process().err().find("database is locked") != std::string::npos;
    }));
    CHECK(stayed_fresh);
    CHECK_FALSE(ticket.receipt().accepted());

    other.execute("ROLLBACK");
    CHECK(ticket.wait(patience).settled());
    CHECK(reader.hears("sales"));
}

TEST_CASE_FIXTURE(ServingBroker, "killed between its commit and its reply, a broker does not take the resend twice") {
    Proxy control(broker.endpoint());
    Broadcaster writer({.broker = control.endpoint(), .events = broker.events_endpoint()});
    // A write that fails shows that the broker has the event, and holds it there while we cut off the reply.
    announce_accepted(writer, "before");
    const rlim_t usual = limit_file_size(1);
    const Ticket ticket = writer.announce("cube", Action::update, "sales");
    broker.process().wait_for_err("announcements wait");
    control.refuse();
    limit_file_size(usual);
    REQUIRE(reader.hears("sales"));
    broker.restart();
    REQUIRE_FALSE(ticket.receipt().accepted());

    control.heal();
    CHECK(ticket.wait(patience).settled());
    announce_accepted(writer, "after");
    CHECK(reader.hears("after"));
    CHECK(reader.keys() == "before sales after ");
    CHECK(reader.resets() == 0);
}

}  // namespace wipecast::test
