#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/descriptor.hpp"

namespace wipecast::staleness {

inline constexpr std::size_t node_count = 5;

/// One clock for all the processes of a machine.
using Clock = std::chrono::steady_clock;
using Key = std::uint8_t;
/// Each write of a key adds one.
using Version = std::uint32_t;

/// The call through which a read went.
enum class Way : std::uint8_t { get, get_many, async_get };
inline constexpr std::array way_names{"get", "get_many", "async_get"};

/// A read is timed before it begins, and a step of a write after it is known. So no delay makes a read look stale.
struct Entry {
    enum class Kind : std::uint8_t {
        hit,        ///< A read that returned a value loaded before the read began.
        load,       ///< Any other read.
        committed,  ///< The database has the write.
        accepted,   ///< The writer has heard that the server has its announcement.
        settled,    ///< The writer has all the confirmation that it will ever get.
        failed,     ///< A read whose loader could not reach the database.
        // The rest are only in a failover trial.
        announced,  ///< The numbered event `version` is about to be announced.
        applied,    ///< The node's listener has the numbered event `version`.
        reset,      ///< The node was reset, for the numbered events or for its cache.
    };
    Clock::time_point at{};
    Version version = 0;
    Key key = 0;
    std::uint8_t node = 0;
    Kind kind = Kind::hit;
    Way way = Way::get;

    [[nodiscard]] bool is_read() const { return kind == Kind::hit || kind == Kind::load; }
    [[nodiscard]] bool is_step_of_write() const { return kind >= Kind::committed && kind <= Kind::settled; }
};

/// Such as "node-3 read version 7 of key 12 through get".
[[nodiscard]] std::string describe(const Entry& read);

/// A file to which all nodes append what they did. Nothing is buffered or locked, so a killed node loses no entry and
/// a frozen one holds up nobody.
class Journal {
public:
    explicit Journal(const std::string& directory);

    /// Safe from any thread.
    void append(const Entry& entry) const;
    /// Adds to `entries` those of the file that it lacks.
    void read_on(std::vector<Entry>& entries) const;

private:
    test::Descriptor file_;
};

}  // namespace wipecast::staleness
