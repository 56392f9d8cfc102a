#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace wipecast::sources {

/// The id from which to look for new rows. While any session holds an old snapshot, deleted rows stay in the index,
/// and a scan from its start would read them all again.
///
/// A transaction may commit ids that lie behind the cursor, so the cursor goes back when one ends. It only saves time:
/// the outbox's sweep finds any row that it has missed.
class OutboxCursor {
public:
    /// What a scan from `start()` saw.
    struct Scan {
        std::set<std::string> open_transactions{};  ///< The transactions that the scan's snapshot lists.
        std::optional<std::int64_t> last_id{};
        bool reached_end = true;
    };

    [[nodiscard]] std::int64_t start() const { return start_; }
    /// Whether a scan may find rows though no transaction has ended since the last.
    [[nodiscard]] bool is_behind() const { return start_ < head_; }

    void advance(const Scan& scan);
    /// Moves the cursor back to a row that was missed. It forgets the higher ids, since ids may have begun again.
    void restart_at(std::int64_t id);

private:
    static constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

    std::int64_t start_ = lowest;
    std::int64_t head_ = lowest;           ///< The highest id seen.
    std::int64_t previous_head_ = lowest;  ///< `head_` before the last scan.
    /// For each open transaction, the lowest id that it can hold.
    std::map<std::string, std::int64_t> floors_;
};

}  // namespace wipecast::sources
