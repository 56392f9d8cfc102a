#include "tests/support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <optional>
#include <stdexcept>

#include <doctest/doctest.h>

#include "tests/support/descriptor.hpp"

namespace wipecast::test {
namespace {

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
        checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
        reader = Descriptor(ends[0]);
        writer = Descriptor(ends[1]);
    }
    Descriptor reader;
    Descriptor writer;
};

std::vector<std::string> environment_with(const std::vector<std::string>& additions) {
    std::vector<std::string> variables = additions;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable = *entry;
        const std::string_view name = variable.substr(0, variable.find('=') + 1);
        const bool replaced =
            std::ranges::any_of(additions, [&](const auto& added) { return added.starts_with(name); });
        if (!replaced && !name.starts_with("WIPECAST_")) variables.emplace_back(variable);
    }
    // No test broker may take the default port. A flag, or an earlier variable, overrides this.
    variables.emplace_back("WIPECAST_BROKER_HTTP=off");
    return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1, nullptr);
    std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

pid_t spawn(const Command& command, const Pipe& in, const Pipe& out, const Pipe& err) {
    std::vector<std::string> args = command.args;
    std::vector<std::string> env = environment_with(command.env);
    const std::string& program = command.args.at(0);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in.reader.number(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out.writer.number(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err.writer.number(), STDERR_FILENO);
    if (!command.directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());

    // A shell's background job ignores SIGINT, and its children would inherit that.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    pid_t pid = 0;
    const int error = posix_spawnp(&pid, program.c_str(), &actions, &attributes, null_terminated(args).data(),
                                   null_terminated(env).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + program);
    return pid;
}

std::optional<std::string> whole_line_with(std::string_view output, std::string_view text) {
    const std::size_t found = output.find(text);
    const std::size_t end = output.find('\n', found);
    if (end == std::string_view::npos) return std::nullopt;
    const std::size_t begin = output.substr(0, found).rfind('\n') + 1;
    return std::string(output.substr(begin, end - begin));
}

std::string last_part(const std::string& output) {
    return output.substr(output.size() - std::min<std::size_t>(output.size(), 4000));
}

}  // namespace

/// The process, and a thread that serves its three pipes so that it never blocks on one.
class Process::Child {
public:
    struct Stream {
        Descriptor pipe;
        std::string text;
    };

    explicit Child(const Command& command) : program(command.args.at(0)), closing_input(!command.keep_input_open) {
        Pipe stdin_pipe;
        Pipe stdout_pipe;
        Pipe stderr_pipe;
        checked(::fcntl(stdin_pipe.writer.number(), F_SETFL, O_NONBLOCK), "fcntl");
        pid = spawn(command, stdin_pipe, stdout_pipe, stderr_pipe);
        in = {std::move(stdin_pipe.writer), command.input};
        out.pipe = std::move(stdout_pipe.reader);
        err.pipe = std::move(stderr_pipe.reader);
        pump_ = std::thread([this] { pump(); });
    }

    void wake() const { ::eventfd_write(wake_.number(), 1); }

    bool exited() {
        const std::lock_guard lock(mutex);
        int status = 0;
        if (!exit_code && ::waitpid(pid, &status, WNOHANG) == pid) {
            exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        }
        return exit_code.has_value();
    }

    /// Call once it has exited. It does not wait for the end of a pipe, which a grandchild may hold open.
    void collect_the_rest() {
        if (!pump_.joinable()) return;
        {
            const std::lock_guard lock(mutex);
            finishing_ = true;
        }
        wake();
        pump_.join();
    }

    std::string wait_for_line(const Stream& stream, std::string_view text, std::chrono::milliseconds timeout) {
        std::optional<std::string> line;
        const auto found_or_ended = [&] {
            const std::lock_guard lock(mutex);
            line = whole_line_with(stream.text, text);
            return line || !stream.pipe;
        };
        if (!eventually(found_or_ended, timeout) || !line) fail("printed no line with \"" + std::string(text) + '"');
        return *line;
    }

    [[noreturn]] void fail(const std::string& what) {
        const std::lock_guard lock(mutex);
        throw std::runtime_error(program + ' ' + what + "\nstdout: " + last_part(out.text) +
                                 "\nstderr: " + last_part(err.text));
    }

    std::string program;
    pid_t pid = 0;
    std::mutex mutex;  ///< Guards all that follows.
    Stream in;         ///< Its text is what has still to be sent.
    Stream out;
    Stream err;
    bool closing_input;
    std::optional<int> exit_code;

private:
    void pump() {
        // Writing to a child that has gone must give EPIPE, not end the test program.
        sigset_t broken_pipe;
        sigemptyset(&broken_pipe);
        sigaddset(&broken_pipe, SIGPIPE);
        pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

        std::unique_lock lock(mutex);
        while (true) {
            if (closing_input && in.text.empty()) in.pipe = Descriptor();
            std::array<pollfd, 4> ready{{{wake_.number(), POLLIN, 0},
                                         {in.text.empty() ? -1 : in.pipe.number(), POLLOUT, 0},
                                         {out.pipe.number(), POLLIN, 0},
                                         {err.pipe.number(), POLLIN, 0}}};
            const int timeout = finishing_ ? 0 : -1;
            lock.unlock();
            if (::poll(ready.data(), ready.size(), timeout) == 0) return;
            lock.lock();
            eventfd_t wakes = 0;
            if (ready[0].revents != 0) ::eventfd_read(wake_.number(), &wakes);
            if (ready[1].revents != 0) send_input();
            if (ready[2].revents != 0) receive(out);
            if (ready[3].revents != 0) receive(err);
        }
    }

    void send_input() {
        const ssize_t count = ::write(in.pipe.number(), in.text.data(), in.text.size());
        if (count >= 0) {
            in.text.erase(0, count);
        } else if (errno == EPIPE) {
            in.pipe = Descriptor();
        }
    }

    void receive(Stream& stream) {
        const ssize_t count = ::read(stream.pipe.number(), buffer_.data(), buffer_.size());
        if (count > 0) stream.text.append(buffer_.data(), count);
        if (count == 0) stream.pipe = Descriptor();
    }

    bool finishing_ = false;
    std::array<char, 65536> buffer_{};
    Descriptor wake_{checked(::eventfd(0, EFD_CLOEXEC), "eventfd")};
    std::thread pump_;
};

Process::Process(const Command& command) : child_(std::make_unique<Child>(command)) {}

Process::~Process() {
    if (!child_->exited()) {
        ::kill(child_->pid, SIGKILL);
        ::waitpid(child_->pid, nullptr, 0);
    }
    child_->collect_the_rest();
    const std::string& errors = child_->err.text;
    if (errors.find("Sanitizer") != std::string::npos || errors.find(": runtime error: ") != std::string::npos) {
        FAIL_CHECK((child_->program + " tripped a sanitizer:\n" + errors));
    }
}

void Process::write(std::string_view text) {
    const std::lock_guard lock(child_->mutex);
    child_->in.text += text;
    child_->wake();
}

void Process::close_input() {
    const std::lock_guard lock(child_->mutex);
    child_->closing_input = true;
    child_->wake();
}

std::string Process::out() const {
    const std::lock_guard lock(child_->mutex);
    return child_->out.text;
}

std::string Process::err() const {
    const std::lock_guard lock(child_->mutex);
    return child_->err.text;
}

std::string Process::wait_for_out(std::string_view text, std::chrono::milliseconds timeout) {
    return child_->wait_for_line(child_->out, text, timeout);
}

std::string Process::wait_for_err(std::string_view text, std::chrono::milliseconds timeout) {
    return child_->wait_for_line(child_->err, text, timeout);
}

void Process::signal(int number) {
    if (child_->exited()) return;
    checked(::kill(child_->pid, number), "kill");
    siginfo_t change{};
    if (number == SIGSTOP) ::waitid(P_PID, child_->pid, &change, WSTOPPED | WEXITED | WNOWAIT);
}

bool Process::running() { return !child_->exited(); }

int Process::pid() const { return child_->pid; }

Outcome Process::wait(std::chrono::milliseconds timeout) {
    if (!eventually([&] { return child_->exited(); }, timeout)) child_->fail("did not exit in time");
    child_->collect_the_rest();
    return {*child_->exit_code, out(), err()};
}

Outcome run(const Command& command, std::chrono::milliseconds timeout) { return Process(command).wait(timeout); }

std::vector<std::string> lines(std::string_view text) {
    std::vector<std::string> result;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find('\n'), text.size());
        result.emplace_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return result;
}

}  // namespace wipecast::test
