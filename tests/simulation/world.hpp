#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tests/simulation/coverage.hpp"
#include "tests/simulation/random.hpp"

namespace wipecast::sim {

using namespace detail;
using namespace std::chrono_literals;

/// True time since the run began. No process sees it: each has a clock of its own.
using Time = Duration;
using Step = std::function<void()>;

namespace promise {
inline constexpr std::string_view complete = "promise 1 (complete, or told)";
inline constexpr std::string_view freshness = "promise 2 (a node knows when it cannot know)";
inline constexpr std::string_view receipts = "promise 3 (receipts)";
inline constexpr std::string_view durability = "promise 4 (nothing accepted vanishes)";
inline constexpr std::string_view bounded = "promise 5 (bounded)";
inline constexpr std::string_view sources = "promise 6 (a source vouches, or nobody is fresh)";
inline constexpr std::string_view outside = "promise 7 (a cache outside its node is never forgotten)";
inline constexpr std::string_view reads =
    "the read rule (no older value after a receipt, or lease + max-lag after a commit)";
inline constexpr std::string_view own_reads = "the read rule (a writer reads its own writes)";
inline constexpr std::string_view laggards = "the log (it names who is behind, or says that it cannot)";
inline constexpr std::string_view liveness = "liveness (recovery once the faults stop)";
inline constexpr std::string_view one_leader = "leadership (one leader at a time)";
}  // namespace promise

struct Violation : std::runtime_error {
    Violation(std::string_view broken, const std::string& evidence)
        : std::runtime_error(std::string(broken) + ": " + evidence) {}
};

[[nodiscard]] std::string text_of(Time time);

/// The time, the dice and the queue of steps. Steps due at the same time run in the order of their making.
class World {
public:
    World(std::uint64_t seed, bool tracing) : random_(seed), tracing_(tracing) {}

    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] Random& random() { return random_; }

    void after(Duration delay, Step step);
    /// Runs the next step; or, if none is due by `limit`, moves the time there and returns false.
    bool step(Time limit);
    [[nodiscard]] std::uint64_t steps() const { return steps_; }

    void saw(Seen sight, std::uint64_t times = 1) { coverage_[static_cast<std::size_t>(sight)] += times; }
    [[nodiscard]] const Coverage& coverage() const { return coverage_; }

    /// `text` is called only when tracing, and must not change anything.
    template <typename Text>
    void log(std::string_view who, const Text& text) {
        if (tracing_) write(who, text());
    }
    [[nodiscard]] const std::vector<std::string>& trace() const { return trace_; }

private:
    struct Due {
        Time at{};
        std::uint64_t order = 0;
        Step step{};
        bool operator<(const Due& other) const { return at != other.at ? at > other.at : order > other.order; }
    };

    void write(std::string_view who, const std::string& text);

    Random random_;
    bool tracing_;
    Time now_{};
    std::vector<Due> heap_;
    std::uint64_t made_ = 0;
    std::uint64_t steps_ = 0;
    Coverage coverage_{};
    std::vector<std::string> trace_;
};

}  // namespace wipecast::sim
