#pragma once

#include <fcntl.h>
#include <sys/eventfd.h>

#include <vector>

#include "lib/os/descriptor.hpp"

namespace wipecast::http {

/// Descriptors held back, so that a probe can still connect when the process has no others.
class SpareDescriptors {
public:
    SpareDescriptors() { refill(); }

    /// Takes as many of the missing spares as the process has descriptors for.
    void refill() {
        while (are_short() && keep(detail::Descriptor(fcntl(placeholder_.number(), F_DUPFD_CLOEXEC, 0)))) {
        }
    }

    [[nodiscard]] bool are_gone() const { return spares_.empty(); }
    void free_one() {
        if (!are_gone()) spares_.pop_back();
    }

    /// Closes `used`. If spares are short it becomes one in the same step, so that no other thread can take its number.
    void close(detail::Descriptor used) {
        if (are_short() && dup3(placeholder_.number(), used.number(), O_CLOEXEC) >= 0) keep(std::move(used));
    }

private:
    static constexpr std::size_t wanted = 8;

    [[nodiscard]] bool are_short() const { return spares_.size() < wanted; }
    bool keep(detail::Descriptor spare) { return spare && spares_.emplace_back(std::move(spare)); }

    detail::Descriptor placeholder_{eventfd(0, EFD_CLOEXEC)};
    std::vector<detail::Descriptor> spares_;
};

}  // namespace wipecast::http
