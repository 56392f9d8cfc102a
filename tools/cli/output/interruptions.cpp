#include "lib/os/latch.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace wipecast::cli {
namespace {

Latch& interruption_latch() {
    static Latch latch;
    return latch;
}

void on_interruption(int /*signal*/) {
    const int saved = errno;
    interruption_latch().raise();
    errno = saved;
}

}  // namespace

Latch::Latch() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot make an event descriptor");
}

Latch::~Latch() { close(descriptor_); }

void Latch::raise() {
    if (!raised_.exchange(true)) eventfd_write(descriptor_, 1);
}

const Latch& catch_interruptions() {
    const Latch& latch = interruption_latch();
    struct sigaction action{};
    action.sa_handler = on_interruption;
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    return latch;
}

}  // namespace wipecast::cli
