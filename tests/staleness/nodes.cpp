#include "tests/staleness/nodes.hpp"

#include <bitset>
#include <stdexcept>

#include "tests/staleness/contestant.hpp"

namespace wipecast::staleness {
namespace {

[[noreturn]] void fail_on_exit(const std::string& who, const test::Outcome& outcome) {
    throw std::runtime_error(who + " exited with " + std::to_string(outcome.exit_code) + ":\n" + outcome.out +
                             outcome.err);
}

}  // namespace

void expect_running(std::optional<test::Process>& process, const std::string& who) {
    if (process && !process->running()) fail_on_exit(who, process->wait());
}

void expect_clean_exit(test::Process& process, const std::string& who) {
    const test::Outcome outcome = process.wait();
    if (outcome.exit_code != 0) fail_on_exit(who, outcome);
}

Nodes::Nodes(std::string program, std::uint64_t seed, std::chrono::milliseconds setting, bool hears_numbered,
             ReadOnly read_only)
    : program_(std::move(program)),
      seeds_(seed),
      setting_(setting),
      hears_numbered_(hears_numbered),
      read_only_(std::move(read_only)),
      database_(directory_.path()),
      journal_(directory_.path()) {}

void Nodes::start(std::size_t number, const std::string& requests, const std::string& events,
                  const std::string& language) {
    test::Command command{.args = {program_, directory_.path(), std::to_string(number), std::to_string(seeds_()),
                                   requests, events, std::to_string(setting_.count()), hears_numbered_ ? "1" : "0",
                                   read_only_.database_url, std::to_string(read_only_.traffic.divisor)},
                          .keep_input_open = true};
    if (!language.empty()) host_in(language, command);
    processes_.at(number).emplace(command);
}

void Nodes::stop() {
    for (std::optional<test::Process>& process : processes_) process->close_input();
    for (std::optional<test::Process>& process : processes_) expect_clean_exit(*process, "a node");
}

void Nodes::expect_all_running() {
    for (std::optional<test::Process>& process : processes_) expect_running(process, "a node");
}

void Nodes::wait_until_serving(const std::function<void()>& check) {
    std::bitset<node_count> hit;
    std::bitset<node_count> settled;
    std::size_t next = journal().size();
    const auto serving = [&] {
        check();
        expect_all_running();
        for (const std::size_t size = journal().size(); next < size; ++next) {
            const Entry& entry = entries_[next];
            if (entry.kind == Entry::Kind::hit) hit.set(entry.node);
            if (entry.kind == Entry::Kind::settled) settled.set(entry.node);
        }
        return hit.all() && (settled.all() || !read_only_.database_url.empty());
    };
    if (test::eventually(serving)) return;
    throw std::runtime_error("with no fault in force, only " + std::to_string(hit.count()) + " nodes have hits and " +
                             std::to_string(settled.count()) + " have writes that settle");
}

const std::vector<Entry>& Nodes::journal() {
    journal_.read_on(entries_);
    return entries_;
}

}  // namespace wipecast::staleness
