#include <sys/socket.h>
#include <sys/time.h>

#include <csignal>
#include <string>

#include <doctest/doctest.h>

#include "tests/support/broker_process.hpp"
#include "tests/support/descriptor.hpp"
#include "tests/support/port.hpp"
#include "tests/support/postgres_process.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/proxy.hpp"

namespace wipecast::test {
namespace {

class ExampleServer {
public:
    ExampleServer(const BrokerProcess& broker, const std::string& url)
        : process({{program("async_server"), broker.endpoint(), url, std::to_string(port.number())}}) {
        process.wait_for_out("listening on ");
    }

    ReservedPort port;
    Process process;
};

class ShopClient {
public:
    explicit ShopClient(const ExampleServer& server)
        : socket_(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "making a socket")) {
        const timeval timeout{.tv_sec = patience.count() / 1000};
        checked(::setsockopt(socket_.number(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), "setting a timeout");
        const sockaddr_in address = loopback_address(server.port.number());
        checked(::connect(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connecting");
    }

    void send(std::string line) const {
        line += '\n';
        checked(static_cast<int>(::send(socket_.number(), line.data(), line.size(), MSG_NOSIGNAL)), "sending");
    }

    [[nodiscard]] std::string receive() const {
        std::string line;
        for (char next = 0; ::recv(socket_.number(), &next, 1, 0) == 1 && next != '\n';) line += next;
        return line;
    }

    [[nodiscard]] std::string ask(const std::string& line) const {
        send(line);
        return receive();
    }

private:
    Descriptor socket_;
};

TEST_CASE("the example servers cache prices from PostgreSQL, stay coherent, and serve hits while a query waits") {
    const BrokerProcess broker({.lease = "2s"});
    const PostgresProcess database;
    database.sql(
        "CREATE TABLE price (item text PRIMARY KEY, cents integer NOT NULL);"
        "INSERT INTO price VALUES ('tea', 300), ('milk', 120), ('o''brien', 7)");
    Proxy proxy(database.endpoint());
    ExampleServer first(broker, database.url());
    ExampleServer second(broker, PostgresProcess::url_through(proxy.endpoint()));
    const ShopClient writer(first);
    const ShopClient reader(second);

    CHECK(reader.ask("get tea") == "300");
    CHECK(reader.ask("get milk salt tea o'brien milk\r") == "120 none 300 7 120");
    // A write that nobody announces shows that those were cached.
    database.sql("UPDATE price SET cents = 999");
    CHECK(reader.ask("get tea milk") == "300 120");

    CHECK(writer.ask("set tea 350") == "ok");
    CHECK(reader.ask("get tea") == "350");
    CHECK(writer.ask("set salt 40") == "ok");
    CHECK(reader.ask("get salt milk") == "40 120");

    CHECK(writer.ask("set tea dear").starts_with("error: ERROR:  invalid input syntax for type integer"));
    CHECK(writer.ask("sell tea") == "error: send get ITEM... or set ITEM CENTS");
    CHECK(writer.ask(std::string("get tea\0pot", 11)) == "error: a line cannot hold a NUL");
    CHECK(writer.ask("get tea") == "350");

    proxy.swallow_all();
    const ShopClient stuck(second);
    stuck.send("get sugar");
    for (int read = 0; read < 20; ++read) CHECK(reader.ask("get milk") == "120");
    proxy.cut();
    proxy.heal();
    CHECK(stuck.receive().starts_with("error: "));
    CHECK(stuck.ask("get sugar") == "none");

    // It ends cleanly with a load under way.
    proxy.swallow_all();
    stuck.send("get rice");
    CHECK(reader.ask("get milk") == "120");
    second.process.signal(SIGTERM);
    CHECK(second.process.wait().exit_code == 0);
}

}  // namespace
}  // namespace wipecast::test
