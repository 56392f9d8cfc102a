#include "tools/sources/outbox/outbox_cursor.hpp"

#include <algorithm>

namespace wipecast::sources {

void OutboxCursor::advance(const Scan& scan) {
    // A snapshot omits the newest transactions, but lists them once our claim has committed. So one that is listed for
    // the first time may hold ids that the scan before this one passed, and each stretch is scanned twice.
    for (const std::string& transaction : scan.open_transactions) floors_.try_emplace(transaction, previous_head_);
    previous_head_ = head_;
    head_ = std::max(head_, scan.last_id.value_or(lowest));

    const std::int64_t scanned_from = start_;
    start_ = scan.reached_end ? previous_head_ : std::min(previous_head_, scan.last_id.value_or(start_));
    std::erase_if(floors_, [&](const auto& entry) {
        if (scan.open_transactions.contains(entry.first)) return false;
        if (entry.second < scanned_from) start_ = std::min(start_, entry.second);
        return true;
    });
}

void OutboxCursor::restart_at(std::int64_t id) { start_ = head_ = previous_head_ = std::min(start_, id); }

}  // namespace wipecast::sources
