#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tests/staleness/database.hpp"
#include "tests/staleness/journal.hpp"
#include "tests/staleness/workload.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::staleness {

// These throw std::runtime_error, quoting the process's output.
void expect_running(std::optional<test::Process>& process, const std::string& who);
void expect_clean_exit(test::Process& process, const std::string& who);

/// The node processes of a trial, and the files that they share.
/// Errors: std::runtime_error if one ends unasked, or does not recover.
class Nodes {
public:
    /// `setting` and `hears_numbered`: see NodeSetup.
    Nodes(std::string program, std::uint64_t seed, std::chrono::milliseconds setting, bool hears_numbered = false,
          ReadOnly read_only = {});

    void start(std::size_t number, const std::string& requests, const std::string& events,
               const std::string& language = {});
    void kill(std::size_t number) { processes_.at(number).reset(); }
    void signal(std::size_t number, int signal) { processes_.at(number)->signal(signal); }
    void stop();

    void expect_all_running();
    /// Waits until every node has had a new hit, and if they write, has seen a write settle.
    /// `check` may end the wait by throwing.
    void wait_until_serving(const std::function<void()>& check);

    /// All that they have done so far.
    [[nodiscard]] const std::vector<Entry>& journal();
    [[nodiscard]] std::string directory() const { return directory_.path(); }

private:
    std::string program_;
    std::mt19937_64 seeds_;
    std::chrono::milliseconds setting_;
    bool hears_numbered_;
    ReadOnly read_only_;
    test::TempDirectory directory_;
    Database database_;  ///< Makes the file before the nodes race to.
    Journal journal_;
    std::vector<Entry> entries_;
    std::array<std::optional<test::Process>, node_count> processes_;
};

}  // namespace wipecast::staleness
