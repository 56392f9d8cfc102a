#include "lib/os/resources.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <exception>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <wipecast/error.hpp>

#include "lib/os/clock.hpp"
#include "lib/os/thread.hpp"

namespace wipecast::detail {

void require_descriptors(std::size_t count) {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    std::size_t unused = 0;
    // The kernel gives out the lowest number first, so the free ones are near the limit.
    for (auto number = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, INT_MAX)); number > 0 && unused < count;) {
        if (fcntl(--number, F_GETFD) < 0) ++unused;
    }
    if (unused == count) return;
    throw Unavailable("out of descriptors: " + std::to_string(count) + " are needed and " + std::to_string(unused) +
                      " are free at a limit of " + std::to_string(limit.rlim_cur) + "; raise the limit (ulimit -n)");
}

void require_threads(std::size_t count) {
    std::vector<pid_t> ids(count);
    std::vector<std::thread> threads;
    threads.reserve(count);
    std::exception_ptr failure;
    std::mutex all_started;
    try {
        const std::lock_guard starting(all_started);
        for (pid_t& id : ids) {
            threads.push_back(start_thread("wipecast-probe", [&] {
                const std::lock_guard started(all_started);
                id = gettid();
            }));
        }
    } catch (...) {
        failure = std::current_exception();
    }
    for (std::thread& thread : threads) thread.join();
    if (failure) std::rethrow_exception(failure);
    // A joined thread counts against the limits until the kernel has removed it, which a debugger may put off.
    const Instant deadline = BootClock::now() + Millis(100);
    for (const pid_t id : ids) {
        while (tgkill(getpid(), id, 0) == 0 && BootClock::now() < deadline) std::this_thread::yield();
    }
}

}  // namespace wipecast::detail
