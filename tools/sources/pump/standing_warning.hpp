#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tools/cli/output/console.hpp"

namespace wipecast::cli {

/// Logs a lasting trouble when it begins, when its cause changes, once a minute, and when it ends.
class StandingWarning {
public:
    void raise(std::string_view cause, std::string_view message) {
        const auto now = std::chrono::steady_clock::now();
        if (cause_ == cause && now < next_reminder_) return;
        cause_ = cause;
        next_reminder_ = now + std::chrono::minutes(1);
        report_warning(message);
    }

    void clear(std::string_view message) {
        if (std::exchange(cause_, std::nullopt)) report_note(message);
    }

private:
    std::optional<std::string> cause_;
    std::chrono::steady_clock::time_point next_reminder_;
};

}  // namespace wipecast::cli
