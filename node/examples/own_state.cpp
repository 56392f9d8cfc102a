// A node that keeps state of its own, a price list, in step with a "database": a file of "item price" lines.
// With --fail-once its listener throws on the first event, which the broker then retransmits.

#include <csignal>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <wipecast/wipecast.hpp>

namespace {

/// Listeners run on the node's own thread, so whatever they share with the program needs a lock.
class PriceList {
public:
    explicit PriceList(std::string path) : path_(std::move(path)) {}

    void reload_all() {
        const std::lock_guard lock(mutex_);
        prices_ = read_database();
    }

    void reload(const std::string& item) {
        const std::lock_guard lock(mutex_);
        auto current = read_database();
        prices_.erase(item);
        prices_.insert(current.extract(item));
    }

    void print_after(const std::string& cause) const {
        const std::lock_guard lock(mutex_);
        std::string line = cause + ':';
        for (const auto& [item, price] : prices_) line += ' ' + item + '=' + price;
        std::cout << wipecast::printable(line) << '\n' << std::flush;
    }

private:
    [[nodiscard]] std::map<std::string, std::string> read_database() const {
        std::ifstream file(path_);
        if (!file) throw std::runtime_error("cannot read " + path_);
        std::map<std::string, std::string> rows;
        for (std::string item, price; file >> item >> price;) rows[item] = price;
        return rows;
    }

    std::string path_;
    mutable std::mutex mutex_;
    std::map<std::string, std::string> prices_;
};

void serve(const wipecast::Options& options, PriceList& prices, bool fail_once) {
    // Blocked before the node starts its threads, so that only sigwait sees them.
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

    wipecast::Broadcaster node(options);
    const wipecast::Subscription subscription = node.on(
        "price",
        [&](const wipecast::Event& event) {
            const std::string change = std::string(to_string(event.action)) + ' ' + event.key;
            if (std::exchange(fail_once, false)) {
                prices.print_after(change + " FAILED, still");
                throw std::runtime_error("told to fail once");
            }
            prices.reload(event.key);
            prices.print_after(change);
        },
        [&](const wipecast::Reset&) {
            prices.reload_all();
            prices.print_after("reset");
        });

    // Subscribe first and load second: no change can then fall between the two.
    prices.reload_all();
    if (!node.wait_fresh(std::chrono::seconds(10))) throw std::runtime_error("no answer from " + options.broker);
    prices.print_after("ready");

    int received = 0;
    sigwait(&stop_signals, &received);
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> args(argv + 1, argv + argc);
    const bool fail_once = args.size() == 4 && args[3] == "--fail-once";
    if (args.size() != 3 && !fail_once) {
        std::cerr << "usage: own_state BROKER NAME PRICE_FILE [--fail-once]\n";
        return 2;
    }
    try {
        PriceList prices(args[2]);
        serve({.broker = args[0], .name = args[1]}, prices, fail_once);
    } catch (const std::exception& error) {
        std::cerr << "own_state: " << wipecast::printable(error.what()) << '\n';
        return 1;
    }
}
