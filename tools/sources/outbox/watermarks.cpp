#include "tools/sources/outbox/watermarks.hpp"

#include <algorithm>
#include <utility>

namespace wipecast::sources {
namespace {

/// Without marks, as when the broker has no guard, the catalog is still read this often.
constexpr std::chrono::seconds look_interval{1};
constexpr std::chrono::milliseconds mend_interval{500};
constexpr std::chrono::milliseconds survey_interval{10};
constexpr std::chrono::milliseconds overdue_mark{250};
/// Beyond these, the newest mark takes the place of the last.
constexpr std::size_t most_waiting_marks = 256;

}  // namespace

Watermarks::Watermarks(Database& database, Pump& pump, std::vector<std::string> announced, bool may_mend)
    : pump_(pump), may_mend_(may_mend), coverage_(database, pump, std::move(announced)), survey_(database) {}

void Watermarks::take_mark() {
    if (const std::optional<Mark> mark = pump_.source()->take_mark()) taken_ = mark;
}

Watermarks::Clock::time_point Watermarks::advance() {
    if (taken_ || Clock::now() >= next_look_) look();
    if (taken_ || (!waiting_.empty() && Clock::now() >= next_survey_)) survey();
    return waiting_.empty() ? next_look_ : std::min(next_look_, next_survey_);
}

void Watermarks::look() {
    coverage_.look();
    if (may_mend_ && Clock::now() >= next_mend_ && coverage_.mend()) {
        next_mend_ = Clock::now() + mend_interval;
        coverage_.look();
    }
    next_look_ = Clock::now() + look_interval;
    const Installation& installation = coverage_.installation();
    if (std::exchange(surveyed_outbox_, installation.outbox) != installation.outbox) {
        survey_.start_over(installation.ids_rise);
    }
}

void Watermarks::survey() {
    const auto start = Clock::now();
    const WaitingRows rows = survey_.take();
    const auto end = Clock::now();
    next_survey_ = end + std::max<Clock::duration>(survey_interval, 2 * (end - start));
    if (survey_.take_miss()) coverage_.note_gap();
    coverage_.set_refusal(rows.refusal);
    // A refused row may wait for days, and each new mark looks at it again.
    if (!rows.refusal.empty()) {
        waiting_.clear();
        taken_.reset();
        return;
    }

    if (taken_) {
        if (waiting_.size() == most_waiting_marks) waiting_.pop_back();
        waiting_.push_back({*std::exchange(taken_, std::nullopt), rows, end});
    }
    const auto newest = std::find_if(waiting_.rbegin(), waiting_.rend(),
                                     [&](const WaitingMark& each) { return each.rows.are_gone_in(rows); });
    if (newest == waiting_.rend()) return;
    // Rows also leave when the outbox is emptied or the server is replaced, which is a gap.
    coverage_.look_at_outbox();
    pump_.source()->vouch(newest->mark);
    waiting_.erase(waiting_.begin(), newest.base());
}

std::vector<IdSpan> Watermarks::overdue_rows() const {
    if (waiting_.empty() || Clock::now() - waiting_.front().since < overdue_mark) return {};
    return waiting_.front().rows.spans;
}

}  // namespace wipecast::sources
