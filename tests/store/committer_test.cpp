#include "broker/store/committer.hpp"

#include <doctest/doctest.h>

#include "tests/store/commits.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::test {
namespace {

struct FakeDisk {
    std::atomic<bool> stuck = false;
    std::atomic<bool> full = false;
    std::atomic<int> tries = 0;
    std::string written;  ///< Read it only once the committer has stopped.
};

class FakeStore : public detail::Store {
public:
    explicit FakeStore(FakeDisk& disk) : disk_(&disk) {}

    detail::RecoveredLog begin_run(const detail::RunStart& start) override {
        disk_->written += "begin ";
        return {.history = start.unused_history};
    }
    void commit(const detail::Commit& commit) override {
        const bool full = disk_->full;
        ++disk_->tries;
        if (!eventually([&] { return !disk_->stuck; }) || full) throw Unavailable("no room");
        disk_->written += "[ " + keys_in(commit.records);
        for (const auto& [name, record] : commit.durables)
            disk_->written += name + (record ? '@' + std::to_string(record->cursor.value()) : " forgotten") + ' ';
        disk_->written += "] ";
    }
    void end_run() override { disk_->written += "end"; }
    [[nodiscard]] bool durable() const override { return true; }
    std::uint64_t size_bytes() override { return 0; }

private:
    FakeDisk* disk_;
};

struct CommitterOverFake {
    FakeDisk disk;
    detail::Waker waker;
    detail::Committer committer{std::make_unique<FakeStore>(disk), run_number(1), waker};
    detail::Position committed = 0;
    std::uint64_t history = 0;
    std::uint64_t durables_stored = 0;
    std::string said;
    Code last_code = Code::none;

    detail::Position listen() {
        const detail::Committer::News news = committer.take_news().value_or(detail::Committer::News());
        if (news.recovered) history = news.recovered->history;
        committed = std::max(committed, news.committed);
        durables_stored = std::max(durables_stored, news.durables_stored);
        for (const Diagnostic& line : news.diagnostics) said += line.message + '\n';
        if (!news.diagnostics.empty()) last_code = news.diagnostics.back().code;
        return committed;
    }
    void submit_until_tried(detail::Position position, int tries) {
        committer.submit(commit_of(position, position));
        REQUIRE(eventually([&] { return disk.tries >= tries; }));
    }
};

}  // namespace

TEST_CASE_FIXTURE(CommitterOverFake, "a slow store blocks no caller, and what gathers meanwhile is one commit") {
    disk.stuck = true;
    submit_until_tried(1, 1);
    committer.submit(commit_of(2, 2));
    committer.submit(commit_of(3, 3));
    CHECK(listen() == 0);

    disk.stuck = false;
    CHECK(eventually([&] { return listen() == 3; }));
    committer.stop();
    CHECK(disk.written == "begin [ key-1 ] [ key-2 key-3 ] end");
}

TEST_CASE_FIXTURE(CommitterOverFake, "a failed commit is reported once, and tried again with its order kept") {
    disk.full = true;
    submit_until_tried(1, 1);
    submit_until_tried(2, 3);
    CHECK(listen() == 0);
    CHECK(last_code == Code::store_failed);

    disk.full = false;
    CHECK(eventually([&] { return listen() == 2; }));
    CHECK(said == "no room; announcements wait until it works\nthe store takes writes again\n");
    committer.stop();
    CHECK(disk.written == "begin [ key-1 key-2 ] end");
}

TEST_CASE_FIXTURE(CommitterOverFake, "a new run drops what the old one had not committed") {
    disk.full = true;
    disk.stuck = true;
    submit_until_tried(1, 1);
    committer.submit(commit_of(2, 2));
    committer.begin_run(run_number(2));
    disk.full = false;
    disk.stuck = false;
    CHECK(eventually([&] { return listen() == 0 && history == 102; }));
    committer.stop();
    CHECK(disk.written == "begin begin end");
}

TEST_CASE_FIXTURE(CommitterOverFake, "a committer stops although its store keeps failing") {
    disk.full = true;
    submit_until_tried(1, 1);
    committer.stop();
    CHECK(listen() == 0);
    CHECK(disk.written == "begin end");
}

TEST_CASE_FIXTURE(CommitterOverFake, "the latest change to each durable node is written, and only then reported") {
    disk.full = true;
    disk.stuck = true;
    committer.submit(commit_of({{"a", durable_at(1)}, {"b", durable_at(1)}, {"c", durable_at(1)}}, 1));
    REQUIRE(eventually([&] { return disk.tries == 1; }));
    committer.submit(commit_of({{"a", durable_at(2)}, {"b", durable_at(2)}}, 1));
    committer.submit(commit_of({{"b", std::nullopt}}, 2));
    detail::Commit events = commit_of(1, 1);
    events.durables_version = 2;
    committer.submit(events);
    disk.stuck = false;
    REQUIRE(eventually([&] { return disk.tries >= 2; }));
    listen();
    CHECK(durables_stored == 0);

    disk.full = false;
    CHECK(eventually([&] { return listen() == 1; }));
    CHECK(durables_stored == 2);
    committer.stop();
    CHECK(disk.written == "begin [ key-1 a@2 b forgotten c@1 ] end");
}

}  // namespace wipecast::test
