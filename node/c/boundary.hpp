#pragma once

#include <cxxabi.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/wipecast.h>
#include <wipecast/event.hpp>

#include "lib/os/clock.hpp"

// What passes between C and C++: text, times and errors.
namespace wipecast::detail {

inline std::string_view view_of(wipecast_text text) { return {text.data, text.size}; }
inline wipecast_text text_of(const std::string& text) { return {text.c_str(), text.size()}; }
[[nodiscard]] std::vector<std::string> strings_of(const wipecast_text* texts, std::size_t count);
/// Throws InvalidInput.
[[nodiscard]] Action action_of(wipecast_action action);
inline Millis timeout_of(std::int64_t milliseconds) { return milliseconds < 0 ? Millis::max() : Millis(milliseconds); }

/// Keeps the message of the exception that is being handled for `wipecast_last_error`, and gives its code.
wipecast_code take_error() noexcept;

/// Runs `work`, and lets nothing out but the cancelling of the thread, which would abort if it were stopped.
template <typename Work>
wipecast_code guarded(const Work& work) {
    try {
        work();
        return WIPECAST_OK;
    } catch (const abi::__forced_unwind&) {
        throw;
    } catch (...) {
        return take_error();
    }
}

}  // namespace wipecast::detail
