#include "node/c/boundary.hpp"

#include <array>
#include <new>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

namespace wipecast::detail {
namespace {

/// It needs no memory to fill, and no destructor at the thread's end.
struct LastError {
    std::array<char, 1024> text{};
    std::size_t size = 0;

    void keep(std::string_view message) {
        size = message.copy(text.data(), text.size() - 1);
        // A cut must not split a character.
        while (size > 0 && size < message.size() && (static_cast<unsigned char>(message[size]) & 0xC0U) == 0x80U)
            --size;
        text[size] = '\0';
    }
};
thread_local constinit LastError last_error;

}  // namespace

std::vector<std::string> strings_of(const wipecast_text* texts, std::size_t count) {
    std::vector<std::string> strings;
    strings.reserve(count);
    for (std::size_t index = 0; index < count; ++index) strings.emplace_back(view_of(texts[index]));
    return strings;
}

Action action_of(wipecast_action action) {
    if (action < WIPECAST_CREATE || action > WIPECAST_DROP)
        throw InvalidInput("unknown action; use create, update or drop");
    return static_cast<Action>(action);
}

wipecast_code take_error() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        last_error.keep(error.what());
        return static_cast<wipecast_code>(error.code());
    } catch (const std::bad_alloc&) {
        last_error.keep("out of memory");
        return WIPECAST_UNAVAILABLE;
    } catch (const std::exception& error) {
        last_error.keep(error.what());
    } catch (...) {
        last_error.keep("an exception that is not a std::exception");
    }
    return WIPECAST_INTERNAL;
}

static_assert(WIPECAST_INVALID_INPUT == static_cast<int>(Code::invalid_input) &&
              WIPECAST_OVER_LIMIT == static_cast<int>(Code::over_limit) &&
              WIPECAST_USAGE == static_cast<int>(Code::usage) &&
              WIPECAST_NOT_FOUND == static_cast<int>(Code::not_found) &&
              WIPECAST_UNAVAILABLE == static_cast<int>(Code::unavailable) &&
              WIPECAST_TIMED_OUT == static_cast<int>(Code::timed_out) &&
              WIPECAST_CLOSED == static_cast<int>(Code::closed) &&
              WIPECAST_LISTENER_FAILED == static_cast<int>(Code::listener_failed) &&
              WIPECAST_INTERNAL == static_cast<int>(Code::internal));

}  // namespace wipecast::detail

uint32_t wipecast_abi_version() { return WIPECAST_ABI_VERSION; }

// Both views are of literals.
// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage)
const char* wipecast_version() { return wipecast::version().data(); }

const char* wipecast_code_name(wipecast_code code) {
    const bool fits = code >= 0 && code <= UINT8_MAX;
    return to_string(fits ? static_cast<wipecast::Code>(code) : wipecast::Code::internal).data();
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

wipecast_text wipecast_last_error() {
    return {wipecast::detail::last_error.text.data(), wipecast::detail::last_error.size};
}
