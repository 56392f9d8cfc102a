#include "lib/os/quick_clock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "lib/os/descriptor.hpp"

namespace wipecast::detail {

namespace {

/// The kernel keeps time by the counter only if it runs steadily, and alike on every processor.
bool counter_is_sound() noexcept {
    const Descriptor file(
        open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC));
    std::array<char, 8> name{};
    return read(file.number(), name.data(), name.size() - 1) > 0 && std::string_view(name.data()) == "tsc\n";
}

}  // namespace

Instant QuickClock::renew(std::uint64_t cycles) noexcept {
    // This is within the margin on any counter of 100 MHz or more.
    static const std::uint64_t valid_for = counter_is_sound() ? 1 << 16 : 0;
    last = {cycles, valid_for, BootClock::now() + margin};
    return last.bound;
}

}  // namespace wipecast::detail
