#include "node/fork_guard.hpp"

#include <pthread.h>

namespace wipecast::detail {

ForkGuard::ForkGuard() : made_at_(forks_.load()) {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks_; });
}

}  // namespace wipecast::detail
