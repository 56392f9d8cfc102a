#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/sources/outbox/database.hpp"
#include "tools/sources/outbox/open_writers.hpp"
#include "tools/sources/outbox/periodic_task.hpp"

namespace wipecast::sources {

/// Ids that share their high bits, and so come from one sequence.
struct IdSpan {
    std::int64_t first = 0;
    std::int64_t last = 0;
};

/// The rows that the outbox held at one moment, whether new, claimed or postponed.
struct WaitingRows {
    std::vector<IdSpan> spans{};
    std::string refusal{};  ///< Set if a span begins with a refused row.

    /// Whether all these rows had left by the time of `later`. Rows with higher ids do not matter.
    [[nodiscard]] bool are_gone_in(const WaitingRows& later) const;
};

/// Finds which rows wait. Unlike a claim's cursor it must miss none, so it reads the whole primary key while that is
/// quick. An old snapshot makes it slow, by keeping the deleted rows; it then skips the ids that no row can have again.
/// Errors: detail::postgres::Error.
class OutboxSurvey {
public:
    explicit OutboxSurvey(Database& database) : database_(database) {}

    [[nodiscard]] WaitingRows take();
    /// A row had this id, so the sequence has passed it.
    void note_id(std::int64_t id) { latest_id_ = id; }
    /// Forgets all about ids. Nothing is skipped unless `ids_rise`: each new row takes the next of one sequence.
    void start_over(bool ids_rise);
    /// Whether a row has turned up among the skipped ids since the last call. Earlier surveys may have missed it.
    [[nodiscard]] bool take_miss();

private:
    using Clock = std::chrono::steady_clock;

    [[nodiscard]] WaitingRows scan(const std::optional<IdSpan>& skipped);
    [[nodiscard]] WaitingRows scan_all();
    void close_ids();
    void skip_closed_ids(const WaitingRows& rows);

    Database& database_;
    PeriodicTask whole_scan_{Clock::duration::zero()};
    bool ids_rise_ = false;
    bool is_slow_ = false;
    bool has_missed_ = false;
    // An id moves down this list: it is seen, the writers that may hold lower ones end, and those rows leave.
    std::optional<std::int64_t> latest_id_;
    std::int64_t closing_id_ = 0;
    std::optional<OpenWriters> closing_writers_;
    std::optional<std::int64_t> closed_id_;
    std::optional<IdSpan> skipped_;
    Clock::time_point next_closing_;
};

}  // namespace wipecast::sources
