#include "tools/sources/outbox/outbox_cursor.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <doctest/doctest.h>

namespace {

/// An outbox with PostgreSQL's rules for snapshots, and a relay that never sweeps.
class ModelOutbox {
public:
    std::int64_t begin() {
        open_[next_transaction_];
        return next_transaction_++;
    }

    void insert(std::int64_t transaction) { open_.at(transaction).push_back(next_id_++); }

    void commit(std::int64_t transaction) {
        waiting_.insert(open_.at(transaction).begin(), open_.at(transaction).end());
        open_.erase(transaction);
        last_ended_ = std::max(last_ended_, transaction);
    }

    void commit_one_row() {
        const std::int64_t transaction = begin();
        insert(transaction);
        commit(transaction);
    }

    /// Returns how many ids it passed, live or dead.
    std::int64_t claim() {
        constexpr int batch = 3;
        wipecast::sources::OutboxCursor::Scan scan;
        for (const auto& [transaction, ids] : open_) {
            if (transaction < last_ended_) scan.open_transactions.insert(std::to_string(transaction));
        }
        const std::int64_t start = std::max<std::int64_t>(cursor_.start(), 0);
        int taken = 0;
        for (auto row = waiting_.lower_bound(start); row != waiting_.end() && taken < batch; ++taken) {
            scan.last_id = *row;
            row = waiting_.erase(row);
        }
        scan.reached_end = taken < batch;
        if (taken > 0) commit(begin());
        cursor_.advance(scan);
        return (scan.reached_end ? next_id_ : scan.last_id.value_or(0)) - start;
    }

    [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }

private:
    wipecast::sources::OutboxCursor cursor_;
    std::map<std::int64_t, std::vector<std::int64_t>> open_;
    std::set<std::int64_t> waiting_;
    std::int64_t next_id_ = 1;
    std::int64_t next_transaction_ = 1;
    std::int64_t last_ended_ = 0;
};

TEST_CASE("the outbox cursor misses no row, in whatever order transactions commit") {
    for (unsigned seed = 0; seed < 300; ++seed) {
        CAPTURE(seed);
        std::mt19937 chance(seed);
        ModelOutbox outbox;
        std::vector<std::int64_t> open;
        for (int step = 0; step < 200; ++step) {
            const auto choice = chance() % 8;
            if (choice < 2) {
                outbox.claim();
            } else if (choice == 2 || open.empty()) {
                open.push_back(outbox.begin());
            } else if (const auto some = open.begin() + static_cast<int>(chance() % open.size()); choice == 3) {
                outbox.commit(*some);
                open.erase(some);
            } else {
                outbox.insert(*some);
            }
        }
        for (const std::int64_t transaction : open) outbox.commit(transaction);
        for (int round = 0; round < 100; ++round) outbox.claim();
        REQUIRE(outbox.waiting() == 0);
    }
}

TEST_CASE("the outbox cursor keeps its scans short beside a transaction that stays open, and goes back for it") {
    ModelOutbox outbox;
    const std::int64_t slow = outbox.begin();
    outbox.insert(slow);
    std::int64_t longest = 0;
    std::int64_t overlapping = outbox.begin();
    for (int round = 0; round < 1000; ++round) {
        const std::int64_t next = outbox.begin();
        outbox.insert(next);
        outbox.commit(overlapping);
        overlapping = next;
        outbox.commit_one_row();
        longest = std::max(longest, outbox.claim());
    }
    CHECK(longest < 20);

    outbox.commit(overlapping);
    outbox.commit(slow);
    for (int round = 0; round < 3; ++round) outbox.claim();
    CHECK(outbox.waiting() == 0);
}

}  // namespace
