#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::cli {

/// What the command is told of an event. It travels in the environment, so the shell never reads it as code.
struct ShellValues {
    std::string_view type{};
    std::string_view entity{};
    std::string_view action{};
    std::string_view key{};
};

/// The command of `listen --exec`. Only one process of it runs at a time.
class ShellCommand {
public:
    ShellCommand(std::string text, bool output_to_stderr);

    /// Runs the command to its end. Errors: Error unless it exits with 0 before `stop` has had to end it.
    void run(const ShellValues& values);

    /// Gives a running command a moment to finish, then ends it and its children, and lets no other begin. It is
    /// called from another thread.
    void stop();

private:
    [[nodiscard]] pid_t spawn(const ShellValues& values) const;

    std::string text_;
    bool output_to_stderr_;
    std::mutex mutex_;
    std::condition_variable finished_;
    pid_t running_ = 0;  ///< The id is cleared before the process is reaped, so it never names another process.
    bool stopped_ = false;
    bool cut_short_ = false;
};

}  // namespace wipecast::cli
