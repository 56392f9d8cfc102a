#pragma once

#include <array>

#include "lib/os/clock.hpp"
#include "lib/os/descriptor.hpp"

namespace wipecast::detail {

/// Lets a driver sleep on its sockets' descriptors, and any other thread wake it.
class Waker {
public:
    /// A driver's descriptors; a negative one is left out.
    using Descriptors = std::array<int, 3>;

    /// Throws Unavailable when the process is out of descriptors.
    Waker();

    void wake() const;

    /// Sleeps until `wake`, a readable descriptor, a signal or `deadline`. Says which descriptors are readable.
    [[nodiscard]] std::array<bool, 3> sleep(const Descriptors& descriptors, Instant deadline) const;

private:
    Descriptor event_;
};

}  // namespace wipecast::detail
