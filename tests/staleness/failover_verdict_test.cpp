#include "tests/staleness/failover_verdict.hpp"

#include <algorithm>

#include <doctest/doctest.h>

namespace wipecast::staleness {
namespace {

Clock::time_point second(int time) { return Clock::time_point(std::chrono::seconds(time)); }

/// A fault at 10 and a takeover at 13. The old leader still delivers event 1, and node 4 is the last to get event 2.
struct SoundRun {
    SoundRun() {
        const std::vector<std::pair<int, int>> announced_and_applied{{9, 9}, {11, 11}, {12, 14}, {20, 40}};
        Version number = 0;
        for (const auto& [announced, applied] : announced_and_applied) {
            journal.push_back({.at = second(announced), .version = number, .kind = Entry::Kind::announced});
            for (std::uint8_t node = 0; node < node_count; ++node) {
                const int delay = number == 2 && node == 4 ? 1 : 0;
                journal.push_back({second(applied + delay), number, 0, node, Entry::Kind::applied});
            }
            ++number;
        }
    }

    std::vector<Entry>::iterator applied_by_node_3(Version number) {
        return std::ranges::find_if(journal,
                                    [&](const Entry& each) { return each.node == 3 && each.version == number; });
    }

    [[nodiscard]] FailoverVerdict verdict() const { return judge(journal, failovers, std::chrono::seconds(3)); }

    std::vector<Entry> journal;
    std::vector<Failover> failovers{{.began = second(10), .taken_over = second(13)}};
};

TEST_CASE_FIXTURE(SoundRun, "an outage lasts until the last node has the event that the fault held up") {
    CHECK(verdict().passed());
    CHECK(verdict().events == 4);
    CHECK(verdict().caches.writes == 0);
    CHECK((verdict().outages.at(0) == std::chrono::seconds(5)));
}

TEST_CASE_FIXTURE(SoundRun, "each broken promise alone fails a failover trial") {
    SUBCASE("an event lost during the outage") {
        journal.erase(applied_by_node_3(2));
        CHECK(verdict().lost == 1);
        CHECK_FALSE(verdict().outages.at(0).has_value());
    }
    SUBCASE("the last event lost") {
        journal.erase(applied_by_node_3(3));
        CHECK(verdict().lost == 1);
    }
    SUBCASE("an event applied twice") {
        journal.push_back(Entry(*applied_by_node_3(1)));
        CHECK(verdict().applied_twice == 1);
    }
    SUBCASE("an event out of order") {
        std::rotate(applied_by_node_3(1), applied_by_node_3(1) + 1, journal.end());
        CHECK(verdict().out_of_order == 1);
    }
    SUBCASE("a reset") {
        journal.push_back({.kind = Entry::Kind::reset});
        CHECK(verdict().resets == 1);
    }
    SUBCASE("a read that is stale after a receipt") {
        journal.push_back({.at = second(50), .version = 1, .kind = Entry::Kind::settled});
        journal.push_back({.at = second(51), .version = 0, .kind = Entry::Kind::hit});
    }
    SUBCASE("a read that is stale a lease after acceptance") {
        journal.push_back({.at = second(50), .version = 1, .kind = Entry::Kind::accepted});
        journal.push_back({.at = second(54), .version = 0, .kind = Entry::Kind::hit});
    }
    SUBCASE("a fault that changed no leader") {
        failovers.front().taken_over.reset();
        CHECK(verdict().without_takeover == 1);
    }
    SUBCASE("no event at all") { journal.clear(); }
    CHECK_FALSE(verdict().passed());
}

TEST_CASE("planned stops come on top of the failovers asked for") {
    using enum Failover::Kind;
    CHECK(plan_failovers(7) == std::vector{kill, freeze, swallow, stop, kill, freeze, refuse, stop, kill, stop});
}

}  // namespace
}  // namespace wipecast::staleness
