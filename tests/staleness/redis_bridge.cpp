// What feeds the Redis nodes when writers only commit: a trigger fills an outbox, and this publishes each row of it at
// least once. The arguments are DATABASE_URL DATABASE_TIMEOUT_MS REDIS_ENDPOINT REDIS_TIMEOUT_MS.

#include <csignal>
#include <iostream>
#include <thread>
#include <vector>

#include "lib/postgres/connection.hpp"
#include "tests/staleness/redis_client.hpp"

namespace wipecast::staleness {
namespace {

namespace postgres = detail::postgres;

/// The same as the relay's.
constexpr std::chrono::milliseconds poll_interval{10};

void drain_outbox(postgres::Connection& database, Publisher& publisher) {
    const postgres::Rows rows = database.query("SELECT id, key FROM public.redis_outbox ORDER BY id LIMIT 3000");
    postgres::Value published = postgres::Value::numbers();
    for (int row = 0; row < rows.size(); ++row) {
        while (!publisher.publish(static_cast<Key>(rows.number(row, 1)))) std::this_thread::sleep_for(redial_pause);
        published.add(rows.number(row, 0));
    }
    if (rows.size() > 0) database.query("DELETE FROM public.redis_outbox WHERE id = ANY ($1)", {published});
}

[[noreturn]] void bridge(const std::vector<std::string>& args) {
    postgres::Connection database({.url = args.at(0),
                                   .application = "redis bridge",
                                   .patience = std::chrono::milliseconds(std::stoi(args.at(1)))});
    Publisher publisher(args.at(2), std::chrono::milliseconds(std::stoi(args.at(3))));
    for (;; std::this_thread::sleep_for(poll_interval)) {
        try {
            drain_outbox(database, publisher);
        } catch (const postgres::Error& error) {
            std::cerr << error.what() << '\n';
            std::this_thread::sleep_for(redial_pause);
        }
    }
}

}  // namespace
}  // namespace wipecast::staleness

int main(int argc, char** argv) {
    std::signal(SIGPIPE, SIG_IGN);
    wipecast::staleness::bridge({argv + 1, argv + argc});
}
