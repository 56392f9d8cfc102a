// Runs a range of seeds, and stops at the first that breaks a promise.

#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <iomanip>
#include <iostream>
#include <optional>
#include <tuple>

#include "tests/simulation/run.hpp"

namespace {

using namespace wipecast::sim;

constexpr const char* usage =
    "usage: simulate --seeds FIRST[-LAST] [--trace] [--promises-only]\n"
    "  --trace          print every step, not only the last ones before a failure\n"
    "  --promises-only  let two brokers lead at once, unless that breaks a promise\n"
    "exit: 0 all is well; 1 a promise was broken; 2 bad usage; 3 several seeds ran, and some case never came up\n";

struct Request {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    bool trace = false;
    bool promises_only = false;
};

bool parse_number(std::string_view text, std::uint64_t& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
}

std::optional<Request> parse_request(int argc, char** argv) {
    const std::array<option, 4> options{{{"seeds", required_argument, nullptr, 's'},
                                         {"trace", no_argument, nullptr, 't'},
                                         {"promises-only", no_argument, nullptr, 'p'}}};
    Request request;
    std::string_view seeds;
    for (int flag = 0; (flag = getopt_long(argc, argv, "", options.data(), nullptr)) != -1;) {
        if (flag == '?') return std::nullopt;
        if (flag == 's') seeds = optarg;
        if (flag == 't') request.trace = true;
        if (flag == 'p') request.promises_only = true;
    }
    const std::size_t dash = seeds.find('-');
    const std::string_view last = dash == std::string_view::npos ? seeds : seeds.substr(dash + 1);
    const bool valid = optind == argc && parse_number(seeds.substr(0, dash), request.first) &&
                       parse_number(last, request.last) && request.first <= request.last && request.last < UINT64_MAX;
    return valid ? std::optional(request) : std::nullopt;
}

std::array<char, 64> crash_note{};
std::size_t crash_note_size = 0;

/// Names the seed if the code under test aborts, or an exception escapes from it.
void note_crashes_in(std::uint64_t seed) {
    const std::string note = "seed " + std::to_string(seed) + " crashed\n";
    crash_note_size = note.copy(crash_note.data(), crash_note.size());
}

void on_crash(int signal) {
    std::ignore = write(STDERR_FILENO, crash_note.data(), crash_note_size);
    std::ignore = std::signal(signal, SIG_DFL);
    std::ignore = std::raise(signal);
}

void print_failure(std::uint64_t seed, const Outcome& outcome, bool trace_printed) {
    constexpr std::size_t tail = 80;
    if (!trace_printed) {
        const std::vector<std::string> trace = run_seed(seed, true).trace;
        std::cout << trace.front() << "\n...\n";
        for (std::size_t line = std::max(trace.size(), tail + 1) - tail; line < trace.size(); ++line) {
            std::cout << trace[line] << '\n';
        }
    }
    std::cout << "seed " << seed << " broke " << outcome.violation << "\nreplay it with: simulate --seeds " << seed
              << " --trace\n";
}

/// False if anything never came up.
bool print_coverage(const Coverage& coverage) {
    for (std::size_t sight = 0; sight < coverage.size(); ++sight) {
        std::cout << std::setw(12) << coverage[sight] << ' ' << sight_names[sight]
                  << (coverage[sight] == 0 ? "  NEVER SEEN\n" : "\n");
    }
    return std::ranges::find(coverage, 0) == coverage.end();
}

}  // namespace

int main(int argc, char** argv) {
    const std::optional<Request> request = parse_request(argc, argv);
    if (!request) {
        std::cerr << usage;
        return 2;
    }
    for (const int signal : {SIGABRT, SIGFPE}) std::ignore = std::signal(signal, on_crash);
#ifndef __SANITIZE_ADDRESS__
    std::ignore = std::signal(SIGSEGV, on_crash);
#endif
    Coverage coverage{};
    std::uint64_t steps = 0;
    for (std::uint64_t seed = request->first; seed <= request->last; ++seed) {
        note_crashes_in(seed);
        Outcome outcome = run_seed(seed, request->trace);
        if (outcome.violation.empty() && !request->promises_only) outcome.violation = outcome.two_leaders;
        for (const std::string& line : outcome.trace) std::cout << line << '\n';
        if (!outcome.violation.empty()) {
            print_failure(seed, outcome, request->trace);
            return 1;
        }
        steps += outcome.steps;
        for (std::size_t sight = 0; sight < coverage.size(); ++sight) coverage[sight] += outcome.coverage[sight];
    }
    const bool covered = request->first == request->last || print_coverage(coverage);
    std::cout << "no promise broken in seeds " << request->first << '-' << request->last << ", " << steps << " steps\n";
    return covered ? 0 : 3;
}
