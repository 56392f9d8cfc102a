// Announces COUNT events and returns from main at once.
// Usage: exiting_node BROKER COUNT DRAIN_TIMEOUT [instance] [close] [pause]
//   instance  use Broadcaster::instance, which outlives main
//   close     call close, and print how many events it could not send
//   pause     first connect, print "connected", and wait for the end of stdin

#include <iostream>
#include <set>
#include <string>

#include <wipecast/wipecast.hpp>

int main(int argc, char** argv) {
    if (argc < 4) return 2;
    const std::set<std::string> switches(argv + 4, argv + argc);
    const wipecast::Options options{.broker = argv[1], .drain_timeout = wipecast::parse_duration(argv[3])};
    const auto node = switches.contains("instance") ? wipecast::Broadcaster::instance(options)
                                                    : std::make_shared<wipecast::Broadcaster>(options);

    if (switches.contains("pause")) {
        if (!node->wait_fresh(std::chrono::seconds(30))) return 1;
        std::cout << "connected\n" << std::flush;
        std::cin.get();
    }
    const int count = std::stoi(argv[2]);
    for (int number = 1; number <= count; ++number) {
        node->announce("cube", wipecast::Action::update, "key-" + std::to_string(number));
    }
    if (switches.contains("close")) std::cout << node->close() << " unsent\n";
}
