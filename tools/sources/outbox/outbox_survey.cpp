#include "tools/sources/outbox/outbox_survey.hpp"

#include <algorithm>
#include <utility>

namespace wipecast::sources {
namespace {

/// The bits of an id that come from the sequence; see wipecast._next_id.
constexpr std::int64_t sequence_bits = (std::int64_t{1} << 40) - 1;
constexpr std::chrono::milliseconds slow_survey{10};
constexpr std::chrono::milliseconds closing_interval{250};

bool share_sequence(std::int64_t one, std::int64_t other) { return (one | sequence_bits) == (other | sequence_bits); }

std::string sql_for_first_id(const std::string& condition, const std::optional<IdSpan>& skipped) {
    const auto first = [&](const std::string& also) {
        return "(SELECT id FROM wipecast.outbox WHERE " + condition + also + " ORDER BY id LIMIT 1)";
    };
    if (!skipped) return first("");
    return "coalesce(" + first(" AND id < " + sql_for_bigint(skipped->first)) + ", " +
           first(" AND id > " + sql_for_bigint(skipped->last)) + ")";
}

}  // namespace

bool WaitingRows::are_gone_in(const WaitingRows& later) const {
    return std::ranges::none_of(spans, [&](const IdSpan& ours) {
        return std::ranges::any_of(
            later.spans, [&](const IdSpan& left) { return left.first <= ours.last && ours.first <= left.last; });
    });
}

WaitingRows OutboxSurvey::take() {
    if (is_slow_ && ids_rise_) close_ids();
    std::optional<WaitingRows> rows;
    whole_scan_.run_if_due([&] { rows = scan_all(); });
    if (!rows) rows = skipped_ ? scan(skipped_) : scan_all();
    if (is_slow_) skip_closed_ids(*rows);
    if (!rows->spans.empty()) note_id(rows->spans.back().last);
    return std::move(*rows);
}

WaitingRows OutboxSurvey::scan(const std::optional<IdSpan>& skipped) {
    const std::string span_end = "(first_id | " + sql_for_bigint(sequence_bits) + ")";
    const auto found = database_.run(
        "WITH RECURSIVE span (first_id) AS (SELECT " + sql_for_first_id("true", skipped) + " UNION ALL SELECT " +
        sql_for_first_id("id > " + span_end, skipped) + " FROM span WHERE first_id IS NOT NULL) " +
        "SELECT first_id::text, (SELECT id FROM wipecast.outbox WHERE id BETWEEN first_id AND " + span_end +
        " ORDER BY id DESC LIMIT 1)::text, (SELECT left(refusal, 200) FROM wipecast.outbox WHERE id = first_id) " +
        "FROM span WHERE first_id IS NOT NULL");
    WaitingRows rows;
    for (int row = 0; row < found.size(); ++row) {
        rows.spans.push_back({parse_bigint(found.text(row, 0)), parse_bigint(found.text(row, 1))});
        if (found.is_null(row, 2)) continue;
        rows.refusal = "row " + found.text(row, 0) + " of wipecast.outbox was refused: " + found.text(row, 2);
    }
    return rows;
}

WaitingRows OutboxSurvey::scan_all() {
    const auto start = Clock::now();
    WaitingRows rows = scan(std::nullopt);
    is_slow_ = Clock::now() - start >= slow_survey;
    if (skipped_ && !WaitingRows{.spans = {*skipped_}}.are_gone_in(rows)) {
        has_missed_ = true;
        start_over(false);
    }
    if (!is_slow_) skipped_.reset();
    return rows;
}

void OutboxSurvey::close_ids() {
    if (Clock::now() < next_closing_) return;
    next_closing_ = Clock::now() + closing_interval;
    if (!closing_writers_ && latest_id_) {
        closing_writers_.emplace(database_, "ARRAY['wipecast.outbox'::regclass::oid]");
        closing_id_ = *std::exchange(latest_id_, std::nullopt);
    }
    if (!closing_writers_ || !closing_writers_->have_ended(database_)) return;
    closed_id_ = closing_id_;
    closing_writers_.reset();
}

void OutboxSurvey::skip_closed_ids(const WaitingRows& rows) {
    if (!closed_id_) return;
    IdSpan empty{.first = *closed_id_ & ~sequence_bits, .last = *closed_id_};
    for (const IdSpan& span : rows.spans) {
        if (!share_sequence(span.first, empty.first)) continue;
        if (span.first == empty.first) return;
        empty.last = std::min(empty.last, span.first - 1);
    }
    skipped_ = empty;
}

void OutboxSurvey::start_over(bool ids_rise) {
    ids_rise_ = ids_rise;
    latest_id_.reset();
    closing_writers_.reset();
    closed_id_.reset();
    skipped_.reset();
}

bool OutboxSurvey::take_miss() { return std::exchange(has_missed_, false); }

}  // namespace wipecast::sources
