// Runs a broker until it is stopped.
#include <unistd.h>

#include <cstdio>

#include <wipecast/broker.hpp>

int main() {
    const wipecast::Broker broker({.listen = "tcp://127.0.0.1:0"});
    dprintf(STDERR_FILENO, "listening on %s\n", broker.endpoint().c_str());
    pause();
}
