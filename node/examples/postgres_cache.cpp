// A node that caches the table `products (id, cents)` of PostgreSQL. Nothing here announces: `wipecast follow` does.
// Each line of stdin names a product, and is answered with its price and where that came from.

#include <libpq-fe.h>

#include <chrono>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <wipecast/wipecast.hpp>

namespace {

/// Optional, so that "no such product" is cached too.
using Price = std::optional<std::string>;

/// The query is a transaction of its own, so it sees every commit before it.
Price read_price(PGconn* database, const std::string& id) {
    // libpq would cut an id short at a NUL, and so read another.
    if (id.find('\0') != std::string::npos) return std::nullopt;
    const char* const parameter = id.c_str();
    const std::unique_ptr<PGresult, decltype(&PQclear)> rows(
        PQexecParams(database, "SELECT cents FROM products WHERE id = $1", 1, nullptr, &parameter, nullptr, nullptr, 0),
        PQclear);
    if (PQresultStatus(rows.get()) != PGRES_TUPLES_OK) throw std::runtime_error(PQerrorMessage(database));
    if (PQntuples(rows.get()) == 0 || PQgetisnull(rows.get(), 0, 0) == 1) return std::nullopt;
    return PQgetvalue(rows.get(), 0, 0);
}

void serve(const wipecast::Options& options, const char* url) {
    const std::unique_ptr<PGconn, decltype(&PQfinish)> database(PQconnectdb(url), PQfinish);
    if (PQstatus(database.get()) != CONNECTION_OK) throw std::runtime_error(PQerrorMessage(database.get()));
    wipecast::Broadcaster node(options);
    wipecast::Cache<Price> prices(node, "product", {.max_entries = 10'000});

    // The wait only saves loads. Until the node is fresh each answer comes from the database, so we serve either way.
    if (!node.wait_fresh(std::chrono::seconds(10))) std::cerr << "not fresh yet; wipecast status says why\n";

    for (std::string id; std::getline(std::cin, id);) {
        std::string_view source = "cached";
        const auto price = prices.get(id, [&](std::string_view key) {
            source = "loaded";
            return read_price(database.get(), std::string(key));
        });
        const std::string answer = id + (*price ? " costs " + **price : " is not a product");
        std::cout << wipecast::printable(answer) << " (" << source << ")\n" << std::flush;
    }
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4) {
        std::cerr << "usage: postgres_cache BROKER NAME DATABASE_URL\n";
        return 2;
    }
    try {
        serve({.broker = argv[1], .name = argv[2]}, argv[3]);
    } catch (const std::exception& error) {
        std::cerr << "postgres_cache: " << wipecast::printable(error.what()) << '\n';
        return 1;
    }
}
