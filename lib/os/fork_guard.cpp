#include "lib/os/fork_guard.hpp"

#include <pthread.h>

namespace wipecast::detail {

ForkGuard::ForkGuard() : made_at_(forks.load()) {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

}  // namespace wipecast::detail
