#include "tests/staleness/verdict.hpp"

#include <doctest/doctest.h>

namespace wipecast::staleness {
namespace {

using enum Entry::Kind;

Entry at(int time, Entry::Kind kind, Version version, Key key = 0) {
    return {.at = Clock::time_point(std::chrono::seconds(time)), .version = version, .key = key, .kind = kind};
}

/// The stale reads after settled, a lease after accepted, and a lease after committed. The lease is 10.
std::string stale_counts(std::vector<Entry> journal, const Entry& read) {
    journal.push_back(read);
    const Verdict verdict = judge(journal, std::chrono::seconds(10));
    return std::to_string(verdict.stale_after_settled.size()) + ' ' +
           std::to_string(verdict.stale_a_lease_after_accepted.size()) + ' ' +
           std::to_string(verdict.stale_a_lease_after_committed.size());
}

TEST_CASE("each count begins at its own step of the write") {
    const std::vector write{at(100, committed, 1), at(120, accepted, 1), at(125, settled, 1)};
    CHECK(stale_counts(write, at(110, hit, 0)) == "0 0 0");
    CHECK(stale_counts(write, at(111, hit, 0)) == "0 0 1");
    CHECK(stale_counts(write, at(126, hit, 0)) == "1 0 1");
    CHECK(stale_counts(write, at(131, load, 0)) == "1 1 1");
    CHECK(stale_counts(write, at(131, hit, 1)) == "0 0 0");
    CHECK(stale_counts(write, at(131, hit, 0, 7)) == "0 0 0");
}

TEST_CASE("a write whose writer died unheard makes no read stale, and hides no later write") {
    std::vector writes{at(100, committed, 1)};
    CHECK(stale_counts(writes, at(200, hit, 0)) == "0 0 0");
    writes.insert(writes.end(), {at(150, committed, 2), at(151, accepted, 2), at(152, settled, 2)});
    CHECK(stale_counts(writes, at(149, hit, 0)) == "0 0 0");
    CHECK(stale_counts(writes, at(200, hit, 0)) == "1 1 1");
    CHECK(judge(writes, {}).abandoned_writes == 1);
}

TEST_CASE("a write that overtakes a frozen writer's outdates the versions before both") {
    const std::vector writes{at(100, committed, 1), at(101, committed, 2), at(102, accepted, 2),
                             at(103, settled, 2),   at(150, accepted, 1),  at(151, settled, 1)};
    CHECK(stale_counts(writes, at(104, hit, 0)) == "1 0 0");
    CHECK(stale_counts(writes, at(200, hit, 2)) == "0 0 0");
}

TEST_CASE("a way of reading that was never tried is noticed") {
    std::vector<Entry> journal{{.kind = hit, .way = Way::get}, {.kind = load, .way = Way::async_get}};
    journal.push_back({.kind = committed, .way = Way::get_many});
    CHECK_FALSE(judge(journal, {}).tried_every_way());
    journal.push_back({.kind = hit, .way = Way::get_many});
    CHECK(judge(journal, {}).tried_every_way());
}

}  // namespace
}  // namespace wipecast::staleness
