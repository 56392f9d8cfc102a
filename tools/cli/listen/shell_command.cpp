#include "tools/cli/listen/shell_command.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <system_error>
#include <utility>

#include <wipecast/error.hpp>

namespace wipecast::cli {
namespace {

constexpr std::chrono::seconds time_to_finish{2};

std::vector<std::string> environment_with(const ShellValues& values) {
    const std::vector<std::string> ours{
        "WIPECAST_TYPE=" + std::string(values.type), "WIPECAST_ENTITY=" + std::string(values.entity),
        "WIPECAST_ACTION=" + std::string(values.action), "WIPECAST_KEY=" + std::string(values.key)};
    std::vector<std::string> environment = ours;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view inherited = *entry;
        const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
        if (std::ranges::none_of(ours, [&](const std::string& own) { return own.starts_with(name); })) {
            environment.emplace_back(inherited);
        }
    }
    return environment;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

}  // namespace

ShellCommand::ShellCommand(std::string text, bool output_to_stderr)
    : text_(std::move(text)), output_to_stderr_(output_to_stderr) {
    // If our parent left SIGCHLD ignored, exit statuses would be thrown away.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
}

void ShellCommand::run(const ShellValues& values) {
    std::unique_lock lock(mutex_);
    if (stopped_) throw Error("the listener is stopping", Code::closed);
    const pid_t child = running_ = spawn(values);
    lock.unlock();

    siginfo_t end{};
    while (waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    lock.lock();
    running_ = 0;
    waitpid(child, nullptr, 0);
    finished_.notify_all();

    // A command that catches the signal may exit with 0, though its work is half done.
    if (cut_short_) throw Error("the command was ended, since the listener is stopping", Code::closed);
    const std::string number = std::to_string(end.si_status);
    if (end.si_code != CLD_EXITED) throw Error("the command was ended by signal " + number, Code::listener_failed);
    if (end.si_status != 0) throw Error("the command exited with status " + number, Code::listener_failed);
}

void ShellCommand::stop() {
    std::unique_lock lock(mutex_);
    stopped_ = true;
    for (const int signal : {SIGTERM, SIGKILL}) {
        if (finished_.wait_for(lock, time_to_finish, [&] { return running_ == 0; })) return;
        cut_short_ = true;
        kill(-running_, signal);
    }
}

pid_t ShellCommand::spawn(const ShellValues& values) const {
    std::vector<std::string> arguments{"sh", "-c", text_};
    std::vector<std::string> environment = environment_with(values);
    const std::vector<char*> argv = null_terminated(arguments);
    const std::vector<char*> envp = null_terminated(environment);

    posix_spawn_file_actions_t files{};
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (output_to_stderr_) posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

    posix_spawnattr_t attributes{};
    posix_spawnattr_init(&attributes);
    sigset_t signals{};
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    // The command gets its own process group, so that Ctrl-C does not cut it off, and `stop` reaches its children.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t child = 0;
    const int error = posix_spawn(&child, "/bin/sh", &files, &attributes, argv.data(), envp.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0)
        throw Error("the command could not be started: " + std::generic_category().message(error),
                    Code::listener_failed);
    return child;
}

}  // namespace wipecast::cli
