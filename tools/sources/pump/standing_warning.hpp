#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include <wipecast/diagnostic.hpp>

namespace wipecast::sources {

/// Reports a lasting trouble when it begins, when its cause changes, once a minute, and when it ends.
class StandingWarning {
public:
    explicit StandingWarning(DiagnosticHandler report) : report_(std::move(report)) {}

    void raise(Code code, const std::string& cause, const std::string& message) {
        const auto now = std::chrono::steady_clock::now();
        if (cause_ == cause && now < next_reminder_) return;
        cause_ = cause;
        next_reminder_ = now + std::chrono::minutes(1);
        report_({Diagnostic::Level::warning, message, code});
    }

    void clear(const std::string& message) {
        if (std::exchange(cause_, std::nullopt)) report_({Diagnostic::Level::info, message});
    }

private:
    DiagnosticHandler report_;
    std::optional<std::string> cause_;
    std::chrono::steady_clock::time_point next_reminder_;
};

}  // namespace wipecast::sources
