// Prints the keys of "cube" that the broker named by the argument delivers, until it is stopped.
#include <unistd.h>

#include <cstdio>

#include <wipecast/wipecast.hpp>

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    wipecast::Broadcaster node({.broker = argv[1], .name = "consumer"});
    const wipecast::Subscription cubes = node.on(
        "cube", [](const wipecast::Event& event) { dprintf(STDERR_FILENO, "received %s\n", event.key.c_str()); },
        [](const wipecast::Reset&) { dprintf(STDERR_FILENO, "reset\n"); });
    if (!node.wait_fresh(std::chrono::seconds(30))) return 1;
    dprintf(STDERR_FILENO, "ready\n");
    pause();
}
