#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::cli {

/// What a run is told. It travels in the environment, so the shell never reads it as code.
struct ShellValues {
    std::string_view type{};
    std::string_view entity{};
    std::string_view action{};
    std::string_view key{};
};

/// The command of `listen --exec`. One run at a time.
class ShellCommand {
public:
    ShellCommand(std::string text, bool output_to_stderr);

    /// Runs it to its end. Errors: Error unless it exits with 0.
    void run(const ShellValues& values);

    /// From another thread: gives the run in hand a moment to finish, then ends it and its children. No more begin.
    void stop();

private:
    [[nodiscard]] pid_t spawn(const ShellValues& values) const;

    std::string text_;
    bool output_to_stderr_;
    std::mutex mutex_;
    std::condition_variable finished_;
    pid_t running_ = 0;  ///< Cleared before the process is reaped, so it never names a stranger.
    bool stopped_ = false;
};

}  // namespace wipecast::cli
