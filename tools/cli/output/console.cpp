#include "tools/cli/output/console.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <system_error>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

namespace wipecast::cli {
namespace {

constexpr std::string_view wipe_line = "\r\x1b[K";

std::string_view environment_value(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

bool understands_escapes(int descriptor) { return isatty(descriptor) == 1 && environment_value("TERM") != "dumb"; }

bool wants_colour(int descriptor) { return understands_escapes(descriptor) && environment_value("NO_COLOR").empty(); }

std::string_view escape_for(Colour colour) {
    switch (colour) {
        case Colour::bold: return "\x1b[1m";
        case Colour::dim: return "\x1b[2m";
        case Colour::red: return "\x1b[31m";
        case Colour::green: return "\x1b[32m";
        case Colour::yellow: return "\x1b[33m";
        case Colour::none: break;
    }
    return "";
}

std::string painted_if(bool wanted, Colour colour, std::string_view text) {
    if (!wanted || colour == Colour::none) return std::string(text);
    return std::string(escape_for(colour)).append(text).append("\x1b[0m");
}

/// Returns 0 or an errno.
int write_whole(int descriptor, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = write(descriptor, text.data(), text.size());
        if (written >= 0) {
            text.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno == EAGAIN) {
            pollfd room{descriptor, POLLOUT, 0};
            poll(&room, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/// Writes over the progress line, if there is one.
void write_to_stderr(std::string_view text, bool is_progress) {
    static std::mutex mutex;
    static bool progress_shown = false;
    const std::scoped_lock lock(mutex);
    write_whole(STDERR_FILENO, std::string(progress_shown ? wipe_line : "").append(text));
    progress_shown = is_progress;
}

void write_report(Colour colour, std::string_view label, std::string_view message) {
    write_to_stderr(painted_if(wants_colour(STDERR_FILENO), colour, label) + " " + printable(message) + "\n", false);
}

}  // namespace

void prepare_console() {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    int descriptor = 0;
    while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDWR);
    if (descriptor >= 0) close(descriptor);
}

std::string paint(Colour colour, std::string_view text) {
    static const bool wanted = wants_colour(STDOUT_FILENO);
    return painted_if(wanted, colour, text);
}

bool print(std::string_view text) {
    show_progress("");
    const int error = write_whole(STDOUT_FILENO, text);
    if (error == 0) return true;
    if (error == EPIPE || error == ECONNRESET) return false;
    throw Unavailable("cannot write to standard output: " + std::generic_category().message(error));
}

void report_note(std::string_view message) { write_report(Colour::dim, "wipecast:", message); }

void report_warning(std::string_view message) { write_report(Colour::yellow, "wipecast: warning:", message); }

void report_error(std::string_view message) { write_report(Colour::red, "wipecast:", message); }

void report(const Diagnostic& diagnostic) {
    switch (diagnostic.level) {
        case Diagnostic::Level::info: return report_note(diagnostic.message);
        case Diagnostic::Level::warning: return report_warning(diagnostic.message);
        case Diagnostic::Level::error: return report_error(diagnostic.message);
    }
}

void show_progress(std::string_view text) {
    static const bool wanted = understands_escapes(STDERR_FILENO);
    if (!wanted) return;
    // A line that wraps cannot be wiped.
    winsize size{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) text = text.substr(0, size.ws_col - 1U);
    write_to_stderr(text, !text.empty());
}

}  // namespace wipecast::cli
