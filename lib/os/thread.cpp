#include "lib/os/thread.hpp"

#include <pthread.h>

#include <csignal>
#include <memory>
#include <string>
#include <system_error>

#include <wipecast/error.hpp>

namespace wipecast::detail {

std::thread start_thread(const char* name, std::function<void()> body) {
    sigset_t blocked{};
    sigfillset(&blocked);
    // A crash in a listener must still reach the program's handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGPROF})
        sigdelset(&blocked, fault);
    sigset_t before{};
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    std::thread thread;
    try {
        const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
            &before, [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
        thread = std::thread(std::move(body));
    } catch (const std::system_error& error) {
        throw Unavailable(std::string("cannot start a thread: ") + error.what());
    }
    pthread_setname_np(thread.native_handle(), name);
    return thread;
}

}  // namespace wipecast::detail
