#include "lib/os/random.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <wipecast/error.hpp>

namespace wipecast::detail {

std::uint64_t random_id() {
    std::uint64_t id = 0;
    while (id == 0) {
        if (getentropy(&id, sizeof id) != 0) {
            throw Unavailable("cannot get random bytes: " + std::generic_category().message(errno));
        }
    }
    return id;
}

}  // namespace wipecast::detail
