#include <csignal>

#include <doctest/doctest.h>

#include "tests/support/broker_process.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {

TEST_CASE("the example writer's receipt waits for a node that fails once, and names one that is frozen") {
    const BrokerProcess broker({.lease = "2s"});
    TempDirectory directory;
    const std::string prices = directory.write("prices", "tea 3\n");
    Process flaky({{program("own_state"), broker.endpoint(), "flaky", prices, "--fail-once"}});
    Process frozen({{program("own_state"), broker.endpoint(), "frozen", prices}});
    flaky.wait_for_out("ready: tea=3");
    frozen.wait_for_out("ready: tea=3");

    frozen.signal(SIGSTOP);
    directory.write("prices", "tea 5\n");
    const Outcome writer = run({{program("wait_for_receipt"), broker.endpoint(), "price", "tea"}});
    INFO(writer.out, writer.err);
    CHECK(writer.exit_code == 0);
    CHECK(writer.out.starts_with("settled: 1 applied\n  frozen fenced: "));

    flaky.signal(SIGTERM);
    const Outcome node = flaky.wait();
    CHECK(node.exit_code == 0);
    CHECK(node.out.ends_with("ready: tea=3\nupdate tea FAILED, still: tea=3\nupdate tea: tea=5\n"));
}

}  // namespace wipecast::test
