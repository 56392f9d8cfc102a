#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tests/staleness/journal.hpp"

namespace wipecast::staleness {

inline constexpr std::string_view cached_entity = "item";
/// The key of each of its events begins with the event's number.
inline constexpr std::string_view numbered_entity = "numbered";

/// The keys and the pace. `divisor` divides the keys, the reads and the writes alike, so each key's traffic is the
/// same.
struct Traffic {
    unsigned divisor = 1;  ///< 1, 2, 4 or 8.

    [[nodiscard]] Key pick_key(std::mt19937_64& random) const;
    /// After each burst of one reader, and each write of one writer.
    [[nodiscard]] std::chrono::milliseconds read_pause() const { return std::chrono::milliseconds(4 * divisor); }
    [[nodiscard]] std::chrono::milliseconds write_pause() const { return std::chrono::milliseconds(50 * divisor); }
};

/// The nodes read this PostgreSQL, and do not write. With no URL, they read and write an SQLite file.
struct ReadOnly {
    std::string database_url{};
    Traffic traffic{};
};

struct DatabaseDown : std::runtime_error {
    DatabaseDown() : std::runtime_error("the database is down") {}
};

struct Value {
    Version version = 0;
    Clock::time_point loaded{};  ///< When its load ended.
};

struct Write {
    Key key = 0;
    Version version = 0;
};

/// How to load the keys of a burst: read the versions, linger with them in hand, and only then make the values.
struct BurstLoader {
    std::function<Version(Key)> read;
    std::chrono::milliseconds linger{};
};

/// One node's cache and invalidator. Safe from any thread.
class CachingNode {
public:
    virtual ~CachingNode() = default;

    virtual Value get(Key key, const std::function<Value()>& load) = 0;
    /// Reads all of `keys` at once, which may repeat. Empty if `way` is `get`, or one that the contestant lacks.
    virtual std::optional<std::vector<Value>> get_burst(Way /*way*/, const std::vector<Key>& /*keys*/,
                                                        const BurstLoader& /*loader*/) {
        return std::nullopt;
    }
    /// Tells the others in the background, and reports the write as `accepted` and `settled` when it is.
    virtual void announce(Write write) = 0;
};

struct NodeSetup {
    std::string name;
    std::string requests;  ///< The endpoint for announcing.
    std::string events;    ///< The endpoint for listening.
    /// The contestant's one setting: Wipecast's `max_stale`, or Redis's ping interval.
    std::chrono::milliseconds setting{};
    bool hears_numbered = false;  ///< It also reports each numbered event, and each reset.
    std::function<void(Write, Entry::Kind)> report;
};

/// The main function of a node process: reads and writes at a steady pace, and journals it all, until stdin ends.
/// The arguments are DIRECTORY NODE SEED REQUESTS EVENTS SETTING_MS HEARS_NUMBERED DATABASE_URL DIVISOR.
int run_workload(int argc, char** argv, const std::function<std::unique_ptr<CachingNode>(const NodeSetup&)>& make_node);

}  // namespace wipecast::staleness
