#include "tests/staleness/commit_faults.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>

#include "tests/staleness/journal.hpp"

namespace wipecast::staleness {
namespace {

std::string name_target(const CommitFault& fault) {
    constexpr std::array names{"node-", "the source", "the server", "the database"};
    const std::string name = names.at(static_cast<std::size_t>(fault.target));
    return fault.target == CommitFault::Target::node ? name + std::to_string(fault.node) : name;
}

}  // namespace

std::vector<CommitFault> plan_commit_faults(std::uint64_t seed, std::size_t count, std::chrono::milliseconds bound) {
    std::mt19937_64 random(seed);
    const auto percent_of_bound = [&](int least, int most) {
        return bound * (least + static_cast<int>(random() % (most - least + 1))) / 100;
    };
    std::vector<CommitFault> plan;
    std::vector<unsigned> deck;
    std::map<std::string, std::chrono::milliseconds> busy_until;
    std::chrono::milliseconds now{};
    std::chrono::milliseconds all_ended{};
    while (plan.size() < count) {
        if (deck.empty()) {
            deck.resize(CommitFault::kinds);
            std::iota(deck.begin(), deck.end(), 0U);
            if (!plan.empty()) now = all_ended + bounds_of_rest * bound;
        } else {
            now += percent_of_bound(20, 200);
        }
        std::swap(deck[random() % deck.size()], deck.back());
        CommitFault fault{.target = static_cast<CommitFault::Target>(deck.back() / 3),
                          .harm = static_cast<CommitFault::Harm>(deck.back() % 3),
                          .cut = static_cast<CommitFault::Cut>(random() % 4),
                          .node = random() % node_count};
        deck.pop_back();

        std::chrono::milliseconds& target_free = busy_until[name_target(fault)];
        fault.begins = now = std::max(now, target_free);
        fault.ends = target_free = now + percent_of_bound(20, 300);
        all_ended = std::max(all_ended, fault.ends);
        plan.push_back(fault);
    }
    return plan;
}

std::string describe(const CommitFault& fault) {
    constexpr std::array verbs{"kill ", "freeze ", "cut off "};
    constexpr std::array cuts{" (cut)", " (refuse)", " (swallow_open)", " (swallow_all)"};
    return std::to_string(fault.begins.count()) + '-' + std::to_string(fault.ends.count()) +
           " ms: " + verbs.at(static_cast<std::size_t>(fault.harm)) + name_target(fault) +
           (fault.harm == CommitFault::Harm::cut_off ? cuts.at(static_cast<std::size_t>(fault.cut)) : "");
}

}  // namespace wipecast::staleness
