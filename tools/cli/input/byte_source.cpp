#include "tools/cli/input/byte_source.hpp"

#include <wipecast/error.hpp>

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace wipecast::cli {

ByteSource descriptor_source(int descriptor) {
    return [descriptor](std::span<char> into) {
        for (;;) {
            const ssize_t count = ::read(descriptor, into.data(), into.size());
            if (count >= 0) return static_cast<std::size_t>(count);
            if (errno == EAGAIN) {  // Whoever shares the descriptor made it non-blocking.
                pollfd readable{.fd = descriptor, .events = POLLIN, .revents = 0};
                if (::poll(&readable, 1, -1) >= 0) continue;
            }
            const int cause = errno;
            if (cause != EINTR) throw InvalidInput("cannot be read: " + std::generic_category().message(cause));
        }
    };
}

ByteSource memory_source(std::string_view bytes) {
    return [bytes](std::span<char> into) mutable {
        const std::size_t count = bytes.copy(into.data(), into.size());
        bytes.remove_prefix(count);
        return count;
    };
}

}  // namespace wipecast::cli
