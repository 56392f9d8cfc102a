#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/wait.hpp"

namespace wipecast::test {

struct Command {
    std::vector<std::string> args{};  ///< The program (a path, or a name on PATH), then its arguments.
    std::vector<std::string> env{};   ///< "NAME=value", on top of our environment less its WIPECAST_ variables.
    std::string input{};              ///< Sent to stdin, which is a pipe.
    bool keep_input_open = false;     ///< Leave stdin open after `input`, for `Process::write`.
    std::string directory{};          ///< Where it runs; by default where we do.
};

struct Outcome {
    int exit_code = 0;  ///< 128 plus the signal, if one ended it.
    std::string out{};
    std::string err{};
};

/// A child process whose output is collected as it comes. The destructor kills it, and fails the test if a sanitizer
/// reported anything on its stderr. A wait that runs out throws std::runtime_error, quoting the output so far.
class Process {
public:
    explicit Process(const Command& command);
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    Process(Process&&) = delete;
    Process& operator=(Process&&) = delete;

    /// Queues `text` for stdin.
    void write(std::string_view text);
    /// Closes stdin once all that was queued has been sent.
    void close_input();

    [[nodiscard]] std::string out() const;
    [[nodiscard]] std::string err() const;

    /// Waits until stdout holds a whole line that contains `text`, and returns the first such line.
    std::string wait_for_out(std::string_view text, std::chrono::milliseconds timeout = patience);
    /// The same for stderr.
    std::string wait_for_err(std::string_view text, std::chrono::milliseconds timeout = patience);

    /// Does nothing once it has exited. With SIGSTOP, returns when it has stopped.
    void signal(int number);
    [[nodiscard]] bool running();
    [[nodiscard]] int pid() const;

    /// Waits for the exit and for the last of the output.
    Outcome wait(std::chrono::milliseconds timeout = patience);

private:
    class Child;
    std::unique_ptr<Child> child_;
};

/// Runs a command to its end.
Outcome run(const Command& command, std::chrono::milliseconds timeout = patience);

/// Splits at each '\n'. A final one adds no empty line.
[[nodiscard]] std::vector<std::string> lines(std::string_view text);

}  // namespace wipecast::test
