// A node that answers from a cache which the cluster keeps coherent. Its "database" is a file of "item price" lines.
// Each line of stdin names an item, and is answered with its price and where that came from.

#include <chrono>
#include <fstream>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <wipecast/wipecast.hpp>

namespace {

/// Optional, so that "no such item" is cached too.
using Price = std::optional<std::string>;

Price read_price(const std::string& path, std::string_view wanted) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot read " + path);
    for (std::string item, price; file >> item >> price;) {
        if (item == wanted) return price;
    }
    return std::nullopt;
}

void serve(const wipecast::Options& options, const std::string& path) {
    wipecast::Broadcaster node(options);
    wipecast::Cache<Price> prices(node, "price", {.max_entries = 10'000});

    // The wait only saves loads. Until the node is fresh each answer comes from the database, so we serve either way.
    if (!node.wait_fresh(std::chrono::seconds(10))) std::cerr << "no answer from " << options.broker << " yet\n";
    std::cout << "ready\n" << std::flush;

    for (std::string item; std::getline(std::cin, item);) {
        std::string_view source = "cache";
        const auto price = prices.get(item, [&](std::string_view key) {
            source = "database";
            return read_price(path, key);
        });
        std::cout << wipecast::printable(item + '=' + price->value_or("none")) << " from the " << source << '\n'
                  << std::flush;
    }
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4) {
        std::cerr << "usage: coherent_cache BROKER NAME PRICE_FILE\n";
        return 2;
    }
    try {
        serve({.broker = argv[1], .name = argv[2]}, argv[3]);
    } catch (const std::exception& error) {
        std::cerr << "coherent_cache: " << wipecast::printable(error.what()) << '\n';
        return 1;
    }
}
