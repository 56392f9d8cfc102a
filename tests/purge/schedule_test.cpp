#include "tools/cli/purge/purge_schedule.hpp"

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

namespace wipecast::cli {
namespace {

/// A schedule that repeats after 100 ms, for one entity whose reset is the request "*".
struct PurgeBench {
    explicit PurgeBench(std::size_t collapse_after = 1000, std::size_t bytes = 1 << 20)
        : schedule({.again = std::chrono::milliseconds(100), .collapse_after = collapse_after, .repeat_bytes = bytes}) {
    }

    static Purge purge(const std::string& key) { return {.request = {.url = key}, .reset = {.url = "*"}}; }
    static PurgeSchedule::Time at(int ms) { return PurgeSchedule::Time(std::chrono::milliseconds(ms)); }

    /// Sends all that waits, and returns the requests in order.
    std::string send(int ms) {
        std::string urls;
        while (const auto sending = schedule.next(at(ms))) {
            urls += sending->request.url;
            unanswered.push_back(sending->id);
        }
        return urls;
    }
    void answer(int ms, const std::string& failure = "") {
        for (const std::uint64_t id : unanswered) schedule.on_answer(id, failure, at(ms));
        unanswered.clear();
    }
    std::string serve(int ms, const std::string& failure = "") {
        std::string urls = send(ms);
        answer(ms, failure);
        return urls;
    }
    std::string end() {
        return schedule.end([this] {
            ++held;
            return [this] { --held; };
        });
    }
    /// One whole call of the listener.
    std::string apply(const std::string& key, int ms) {
        schedule.begin_event("page", ++sequence, purge(key));
        std::string urls = serve(ms);
        CHECK(end().empty());
        return urls;
    }

    PurgeSchedule schedule;
    std::vector<std::uint64_t> unanswered;
    std::uint64_t sequence = 0;
    int held = 0;
};

TEST_CASE("the listener waits for the first purge, and the cursor for the second") {
    PurgeBench bench;
    bench.schedule.begin_event("page", 1, PurgeBench::purge("a"));
    CHECK(bench.send(0) == "a");
    CHECK_FALSE(bench.schedule.is_answered());
    bench.answer(10);
    CHECK(bench.end().empty());
    CHECK(bench.schedule.next_due() == PurgeBench::at(100));
    CHECK(bench.send(99).empty());
    CHECK(bench.send(100) == "a");
    CHECK(bench.held == 1);
    bench.answer(110);
    CHECK(bench.held == 0);
    CHECK(bench.send(1000).empty());
}

TEST_CASE("a key is sent once while it waits, and never joins a request that has been sent") {
    PurgeBench bench;
    bench.schedule.begin_event("page", ++bench.sequence, PurgeBench::purge("a"));
    bench.schedule.foresee("page", 2, PurgeBench::purge("b"));
    bench.schedule.foresee("page", 3, PurgeBench::purge("a"));
    CHECK(bench.send(0) == "ab");
    bench.schedule.foresee("page", 4, PurgeBench::purge("a"));
    bench.answer(0);
    CHECK(bench.end().empty());
    for (const char* key : {"b", "a"}) {
        bench.schedule.begin_event("page", ++bench.sequence, PurgeBench::purge(key));
        CHECK(bench.end().empty());
    }
    bench.schedule.begin_event("page", 4, PurgeBench::purge("a"));
    CHECK_FALSE(bench.schedule.is_answered());
    CHECK(bench.serve(20) == "a");
    CHECK(bench.end().empty());
    CHECK(bench.serve(100) == "ab");
    CHECK(bench.held == 1);
    CHECK(bench.serve(120) == "a");
    CHECK(bench.held == 0);
}

TEST_CASE("events that shared a first purge share the second, however late the listener reaches them") {
    PurgeBench bench;
    bench.schedule.begin_event("page", ++bench.sequence, PurgeBench::purge("a"));
    bench.schedule.foresee("page", 2, PurgeBench::purge("a"));
    CHECK(bench.serve(0) == "a");
    CHECK(bench.end().empty());
    CHECK(bench.serve(500) == "a");
    CHECK(bench.apply("a", 500).empty());
    CHECK(bench.held == 0);
    CHECK(bench.send(1000).empty());
}

TEST_CASE("a first purge that fails or is cut short holds nothing, and one that failed ahead is tried anew") {
    PurgeBench bench;
    bench.schedule.begin_event("page", 1, PurgeBench::purge("a"));
    bench.schedule.foresee("page", 2, PurgeBench::purge("b"));
    CHECK(bench.serve(0, "HTTP 500") == "ab");
    CHECK(bench.end() == "HTTP 500");
    bench.schedule.begin_event("page", 2, PurgeBench::purge("b"));
    CHECK(bench.send(0) == "b");
    CHECK_FALSE(bench.end().empty());
    CHECK(bench.held == 0);
}

TEST_CASE("a repeat that keeps failing is reported, and never released") {
    PurgeBench bench;
    bench.apply("a", 0);
    for (const int ms : {100, 1000, 2000}) {
        CHECK(bench.schedule.trouble().empty());
        CHECK(bench.serve(ms, "HTTP 503") == "a");
    }
    CHECK(bench.schedule.trouble() == "HTTP 503");
    bench.apply("b", 2000);
    CHECK(bench.send(2100) == "b");
    bench.schedule.start_over();
    bench.answer(2100);
    CHECK(bench.schedule.trouble().empty());
    CHECK(bench.held == 2);
}

TEST_CASE("a reset that succeeds stands for the repeats and the foreseen events of its entity") {
    PurgeBench bench;
    bench.apply("a", 0);
    bench.apply("b", 10);
    bench.schedule.begin_event("user", 1, {.request = {.url = "u"}, .reset = {.url = "U"}});
    bench.serve(20);
    CHECK(bench.end().empty());
    bench.schedule.foresee("page", 3, PurgeBench::purge("c"));
    bench.schedule.begin_reset("page", {PurgeBench::purge("*")});
    SUBCASE("it succeeds") {
        CHECK(bench.serve(50) == "*");
        CHECK(bench.end().empty());
        CHECK(bench.serve(149) == "u");
        CHECK(bench.held == 3);
        CHECK(bench.serve(150) == "*");
    }
    SUBCASE("it fails") {
        CHECK(bench.serve(50, "HTTP 500") == "*");
        CHECK_FALSE(bench.end().empty());
        CHECK(bench.serve(149) == "abu");
    }
    CHECK(bench.held == 0);
}

TEST_CASE("the backlog of repeats is bounded") {
    SUBCASE("too many overdue ones become one reset") {
        PurgeBench bench(2);
        for (const char* key : {"a", "b", "c"}) bench.apply(key, 0);
        CHECK(bench.serve(100) == "*");
        CHECK(bench.held == 0);
    }
    SUBCASE("the listener waits while they take too much room") {
        PurgeBench bench(1000, 1000);
        bench.apply(std::string(1000, 'k'), 0);
        CHECK_FALSE(bench.schedule.has_room());
        bench.serve(100);
        CHECK(bench.schedule.has_room());
    }
}

/// Takes random steps, and checks each return of the listener and each release against the requests that succeeded.
class PurgeStorm {
public:
    explicit PurgeStorm(unsigned seed) : random_(seed) {}

    void run() {
        for (now_ = 0; now_ < 1500; ++now_) {
            if (random_() % 3 == 0 && now_ < 600) events_.push_back({std::string(1, "abcdefgh*"[random_() % 9]), now_});
            listen();
            if (random_() % 2 == 0) send();
        }
        CHECK(applied_ == events_.size());
        CHECK(held_ == 0);
    }

private:
    struct Timed {
        std::string key;
        int ms = 0;
    };

    [[nodiscard]] bool was_purged(const std::string& key, int since) const {
        return std::ranges::any_of(succeeded_, [&](const Timed& request) {
            return (request.key == key || request.key == "*") && request.ms >= since;
        });
    }

    void listen() {
        PurgeSchedule& schedule = bench_.schedule;
        if (applied_ == events_.size()) return;
        const Timed event = events_[applied_];
        if (!std::exchange(in_call_, true)) {
            if (event.key == "*" && random_() % 2 == 0) {
                schedule.begin_reset("page", {PurgeBench::purge("*")});
            } else {
                schedule.begin_event("page", applied_ + 1, PurgeBench::purge(event.key));
                for (std::size_t next = schedule.foreseen_through("page"); next < events_.size(); ++next) {
                    schedule.foresee("page", next + 1, PurgeBench::purge(events_[next].key));
                }
            }
        }
        if (!schedule.is_answered()) return;
        in_call_ = false;
        auto release = [this, event] {
            CHECK(was_purged(event.key, event.ms + 100));
            --held_;
        };
        const std::size_t held_before = held_;
        const auto hold = [&] {
            ++held_;
            return release;
        };
        REQUIRE(schedule.end(hold).empty());
        if (held_ == held_before) CHECK(was_purged(event.key, event.ms + 100));
        CHECK(was_purged(event.key, event.ms));
        ++applied_;
    }

    void send() {
        if (const auto sending = bench_.schedule.next(PurgeBench::at(now_))) {
            flying_.emplace_back(sending->id, Timed{sending->request.url, now_});
        }
        if (flying_.empty() || random_() % 4 == 0) return;
        const auto answered = flying_.begin() + static_cast<std::ptrdiff_t>(random_() % flying_.size());
        succeeded_.push_back(answered->second);
        bench_.schedule.on_answer(answered->first, "", PurgeBench::at(now_));
        flying_.erase(answered);
    }

    std::mt19937 random_;
    PurgeBench bench_{2};
    int now_ = 0;
    std::vector<Timed> events_;
    std::vector<Timed> succeeded_;
    std::vector<std::pair<std::uint64_t, Timed>> flying_;
    std::size_t applied_ = 0;
    std::size_t held_ = 0;
    bool in_call_ = false;
};

TEST_CASE("in any order of steps, each event is purged after it came, and once more after the pause") {
    for (unsigned seed = 1; seed <= 10; ++seed) {
        CAPTURE(seed);
        PurgeStorm(seed).run();
    }
}

}  // namespace
}  // namespace wipecast::cli
