#pragma once

#include <cstddef>

namespace wipecast::detail {

// libzmq aborts the process in some places where it finds no descriptor or thread, so we look before we call it.

/// Throws Unavailable unless `count` descriptors are free. It opens none, so it takes none from another thread.
void require_descriptors(std::size_t count);

/// Throws Unavailable unless `count` more threads can run.
void require_threads(std::size_t count);

}  // namespace wipecast::detail
