#include "tools/sources/outbox/relay.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <wipecast/text.hpp>

#include "lib/text/counting.hpp"
#include "tools/sources/outbox/schema.hpp"

namespace wipecast::sources {
namespace {

/// How often to claim the rows that no commit tells of: those whose claim ran out, and those that were postponed.
constexpr std::chrono::milliseconds overdue_interval{500};
/// A scan that takes this long and finds nothing may be reading dead rows, and is not repeated at the usual rate.
constexpr std::chrono::milliseconds slow_empty_scan{50};
/// After a batch of this many rows, a longer pause lets more gather. Each batch has a cost to the database.
constexpr std::size_t busy_batch_rows = 10;
constexpr std::chrono::milliseconds busy_pause{40};
constexpr std::chrono::milliseconds take_over_interval{50};
constexpr std::chrono::milliseconds reconnect_pause{250};
constexpr std::chrono::seconds check_interval{1};
constexpr std::chrono::seconds old_backlog_age{5};

std::string describe_backlog(const OutboxBacklog& backlog) {
    return std::string("the outbox holds ") + (backlog.events == OutboxBacklog::most_counted ? "at least " : "") +
           detail::counted(backlog.events, "event") +
           (backlog.refused > 0 ? " (" + detail::grouped(backlog.refused) + " refused)" : "") + ", the oldest for " +
           format_duration(backlog.age) + "; caches may be stale";
}

}  // namespace

Relay::Relay(const RelaySettings& settings, const Options& options, const detail::Latch& interrupted,
             DiagnosticHandler report)
    : settings_(settings),
      database_(settings.url, settings.timeout),
      pump_({.source = settings.source, .waits_in = "the outbox", .keeps_unsent = true}, options, interrupted,
            std::move(report)),
      take_over_(take_over_interval),
      sweep_(overdue_interval),
      backlog_count_(PeriodicTask::Clock::duration::zero()) {
    if (pump_.source() != nullptr) watermarks_.emplace(database_, pump_, settings.entities, settings.install);
}

void Relay::run() {
    if (!prepare_database()) return;
    pump_.report({Level::info, "relaying from " + database_.name() + " to " + pump_.broker()});
    next_checks_ = Clock::now() + check_interval;
    while (!pump_.is_interrupted()) {
        Clock::time_point next_batch;
        const bool worked = try_database([&] {
            if (watermarks_) watermarks_->take_mark();
            next_batch = relay_batch();
            if (pump_.is_interrupted()) return;
            if (watermarks_) next_batch = std::min(next_batch, watermarks_->advance());
            sweep_.run_if_due([&] { outbox_.sweep(); });
            run_checks();
        });
        if (worked) {
            pump_.wait_until(next_batch);
        } else {
            pump_.pause_until(Clock::now() + reconnect_pause);
        }
    }
}

bool Relay::prepare_database() {
    const auto deadline = Clock::now() + settings_.timeout;
    for (; !pump_.is_interrupted(); pump_.pause_until(Clock::now() + reconnect_pause)) {
        try {
            if (settings_.install) install();
            check_schema(database_);
            if (is_schema_outdated(database_)) {
                pump_.report(
                    {Level::warning,
                     database_.name() +
                         " has the functions of an older wipecast, which slow its commits; to upgrade them, run "
                         "relay with --install as their owner",
                     Code::unsupported});
            }
            return true;
        } catch (const detail::postgres::Error& error) {
            if (!error.sqlstate().empty() || Clock::now() >= deadline) throw;
            pump_.database_failed(Code::unavailable, error.what());
        }
    }
    return false;
}

void Relay::install() {
    try {
        install_schema(database_);
    } catch (const detail::postgres::Error& error) {
        // An outbox that cannot be upgraded must still be drained.
        if (error.sqlstate().empty() || !is_schema_outdated(database_)) throw;
        pump_.report({Level::warning, std::string("cannot upgrade the outbox: ") + error.what(), Code::unavailable});
    }
}

Relay::Clock::time_point Relay::relay_batch() {
    const auto start = Clock::now();
    OutboxBatch batch;
    if (start >= next_claim_ || outbox_.has_new_rows()) {
        batch = outbox_.claim();
        next_claim_ = batch.is_full ? start : Clock::now() + overdue_interval;
    }
    pump_.database_answered(database_.name());
    if (batch.rows.empty()) {
        if (watermarks_) take_over_claims();
        const auto end = Clock::now();
        const Clock::duration rest = end - start >= slow_empty_scan
                                         ? std::min<Clock::duration>(4 * (end - start), overdue_interval)
                                         : Clock::duration::zero();
        return std::max(start + settings_.poll, end + rest);
    }
    if (watermarks_) watermarks_->note_id(batch.rows.back().id);
    deliver(batch.rows);
    if (batch.is_full) return start;
    return Clock::now() + (batch.rows.size() < busy_batch_rows ? settings_.poll : std::max(settings_.poll, busy_pause));
}

void Relay::take_over_claims() {
    const std::vector<IdSpan> overdue = watermarks_->overdue_rows();
    if (overdue.empty()) return;
    take_over_.run_if_due([&] {
        for (const IdSpan& span : overdue) outbox_.end_claims(span.first, span.last);
        next_claim_ = {};
    });
}

void Relay::deliver(const std::vector<OutboxRow>& rows) {
    std::map<std::string, OutboxTable::Selection> refused;
    std::vector<std::pair<const OutboxRow*, Ticket>> sent;
    for (const OutboxRow& row : rows) {
        try {
            sent.emplace_back(&row, announce(row));
        } catch (const InvalidInput& error) {
            refused[error.what()].push_back(&row);
        }
    }

    // A failure of the database must not end this wait, or the node would be given a batch on top of this one.
    pump_.await_all([&] { try_database([&] { run_checks(); }); });

    OutboxTable::Selection accepted;
    OutboxTable::Selection unanswered;
    for (const auto& [row, ticket] : sent) {
        const Receipt receipt = ticket.receipt();
        if (receipt.accepted()) {
            accepted.push_back(row);
        } else if (receipt.state == Receipt::State::refused) {
            refused["the broker says: " + receipt.reason].push_back(row);
        } else {
            unanswered.push_back(row);
        }
    }

    // If any of this fails the claim runs out, and the rows are announced again.
    outbox_.remove(accepted);
    for (const auto& [reason, selection] : refused) postpone(selection, reason);
    outbox_.release(unanswered);
    if (!unanswered.empty())
        pump_.report({Level::info, "leaving " + detail::counted(unanswered.size(), "event") + " in the outbox"});
}

Ticket Relay::announce(const OutboxRow& row) {
    const auto readable = [](const std::optional<std::string>& text, const std::string& name) -> const std::string& {
        if (!text) throw InvalidInput(name + " is too long, or cannot be converted to UTF-8");
        return *text;
    };
    const std::string& entity = readable(row.entity, "entity");
    if (row.action == "reset") return pump_.announce_reset(entity);
    return pump_.announce(entity, parse_action(readable(row.action, "action")), readable(row.key, "key"));
}

void Relay::postpone(const OutboxTable::Selection& rows, const std::string& reason) {
    outbox_.postpone(rows, printable(reason));
    const auto news = static_cast<std::uint64_t>(std::ranges::count(rows, false, &OutboxRow::was_refused));
    if (news == 0) return;
    const OutboxRow& first = **std::ranges::find(rows, false, &OutboxRow::was_refused);
    pump_.report({Level::error,
                  "cannot announce row " + std::to_string(first.id) + " of wipecast.outbox" +
                      (news > 1 ? " and " + detail::grouped(news - 1) + " more" : "") + ": " + reason +
                      "; a refused row stays there, and is tried again",
                  Code::refused});
}

void Relay::run_checks() {
    if (Clock::now() < next_checks_) return;
    next_checks_ = Clock::now() + check_interval;
    check_schema_format(database_);
    pump_.check_audience();
    backlog_count_.run_if_due([&] { check_backlog(); });
}

void Relay::check_backlog() {
    const OutboxBacklog backlog = outbox_.backlog();
    if (Source* source = pump_.source()) source->set_backlog(backlog.events);
    if (backlog.age >= old_backlog_age) {
        old_backlog_.raise(Code::timed_out, "age", describe_backlog(backlog));
    } else {
        old_backlog_.clear("the outbox has caught up");
    }
    if (backlog.events == 0) pump_.check_broker();
}

bool Relay::try_database(const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const detail::postgres::Error& error) {
        const std::string remedy = error.is_missing_table() ? "; run relay with --install to make it" : "";
        pump_.database_failed(error.is_missing_table() ? Code::not_found : Code::unavailable, error.what() + remedy);
        return false;
    }
}

}  // namespace wipecast::sources
