#include "tests/staleness/faults.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <random>

#include "tests/staleness/journal.hpp"

namespace wipecast::staleness {
namespace {

bool is_on_server(const Fault& fault) { return fault.kind <= Fault::Kind::freeze_server; }
bool is_on_ports(const Fault& fault) { return fault.kind >= Fault::Kind::cut; }

std::string target_of(const Fault& fault) {
    if (is_on_server(fault)) return "the server";
    return (is_on_ports(fault) ? "the link of node-" : "node-") + std::to_string(fault.node);
}

}  // namespace

std::vector<Fault> plan_faults(std::uint64_t seed, std::size_t count, std::chrono::milliseconds lease) {
    std::mt19937_64 random(seed);
    const auto percent_of_lease = [&](int least, int most) {
        return lease * (least + static_cast<int>(random() % (most - least + 1))) / 100;
    };
    std::vector<Fault> plan;
    std::vector<Fault::Kind> deck;
    std::map<std::string, std::chrono::milliseconds> busy_until;
    std::chrono::milliseconds now{};
    while (plan.size() < count) {
        if (deck.empty()) {
            for (std::size_t kind = 0; kind < Fault::kinds; ++kind) deck.push_back(static_cast<Fault::Kind>(kind));
        }
        std::swap(deck[random() % deck.size()], deck.back());
        Fault fault{
            .kind = deck.back(), .node = random() % node_count, .ports = static_cast<Fault::Ports>(random() % 3)};
        deck.pop_back();

        std::chrono::milliseconds& target_free = busy_until[target_of(fault)];
        now = std::max(now + percent_of_lease(20, 280), target_free);
        fault.begins = now;
        fault.ends = target_free = now + percent_of_lease(20, 300);
        plan.push_back(fault);
    }
    return plan;
}

std::string describe(const Fault& fault) {
    constexpr std::array<const char*, Fault::kinds> verbs{"kill", "freeze", "kill",         "freeze",
                                                          "cut",  "refuse", "swallow_open", "swallow_all"};
    constexpr std::array ports{" (requests)", " (events)", " (both ports)"};
    return std::to_string(fault.begins.count()) + '-' + std::to_string(fault.ends.count()) +
           " ms: " + verbs.at(static_cast<std::size_t>(fault.kind)) + ' ' + target_of(fault) +
           (is_on_ports(fault) ? ports.at(static_cast<std::size_t>(fault.ports)) : "");
}

}  // namespace wipecast::staleness
