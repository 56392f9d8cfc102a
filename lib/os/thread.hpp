#pragma once

#include <functional>
#include <thread>

namespace wipecast::detail {

/// Starts a named thread that takes no signals, which are the host program's business. Throws Unavailable.
[[nodiscard]] std::thread start_thread(const char* name, std::function<void()> body);

/// Calls a user's callback, if there is one, from a thread of ours, where an exception has nowhere to go.
template <typename Callback, typename Argument>
void call_quietly(const Callback& callback, const Argument& argument) noexcept {
    try {
        if (callback) callback(argument);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the contract of these callbacks is that a throw is ignored.
    }
}

}  // namespace wipecast::detail
