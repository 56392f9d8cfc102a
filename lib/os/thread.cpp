#include "lib/os/thread.hpp"

#include <pthread.h>

#include <csignal>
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
    std::string failure;
    try {
        thread = std::thread(std::move(body));
    } catch (const std::system_error& error) {
        failure = error.what();
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (!thread.joinable()) throw Unavailable("cannot start a thread: " + failure);
    pthread_setname_np(thread.native_handle(), name);
    return thread;
}

}  // namespace wipecast::detail
