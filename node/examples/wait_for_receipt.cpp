// A writer that does not report success until no node can serve the old value.

#include <chrono>
#include <iostream>

#include <wipecast/wipecast.hpp>

int main(int argc, char** argv) {
    if (argc != 4) {
        std::cerr << "usage: wait_for_receipt BROKER ENTITY KEY\n";
        return 2;
    }
    try {
        wipecast::Broadcaster node({.broker = argv[1], .name = "writer"});

        // Commit to the database here, before announcing.
        const wipecast::Ticket ticket = node.announce(argv[2], wipecast::Action::update, argv[3]);
        const wipecast::Receipt receipt = ticket.wait(std::chrono::seconds(10));
        if (!receipt.settled()) {
            std::cerr << "not settled, but " << to_string(receipt.state) << ": " << wipecast::printable(receipt.reason)
                      << '\n';
            return 1;
        }

        std::cout << "settled: " << receipt.applied << " applied\n";
        // These did not apply the event, but cannot serve what it made stale either.
        for (const wipecast::Straggler& straggler : receipt.stragglers) {
            std::cout << "  " << wipecast::printable(straggler.node) << ' ' << to_string(straggler.outcome) << ": "
                      << wipecast::printable(straggler.reason) << '\n';
        }
    } catch (const wipecast::Error& error) {
        std::cerr << "wait_for_receipt: " << error.what() << '\n';
        return 1;
    }
}
