#include "tools/sources/pump/relay.hpp"

#include <poll.h>

#include <algorithm>
#include <map>
#include <utility>

#include <wipecast/text.hpp>

#include "lib/text/counting.hpp"
#include "tools/sources/outbox/schema.hpp"

namespace wipecast::sources {
namespace {

constexpr std::chrono::milliseconds relay_wait_slice{100};
/// How often to claim the rows that no commit tells of: those whose claim ran out, and those that were postponed.
constexpr std::chrono::milliseconds overdue_interval{500};
/// A scan that takes this long and finds nothing may be reading dead rows, and is not repeated at the usual rate.
constexpr std::chrono::milliseconds slow_empty_scan{50};
/// After a batch of this many rows, a longer pause lets more gather. Each batch has a cost to the database.
constexpr std::size_t busy_batch_rows = 10;
constexpr std::chrono::milliseconds busy_pause{40};
constexpr std::chrono::seconds wait_for_audience{1};
constexpr std::chrono::milliseconds reconnect_pause{250};
constexpr std::chrono::seconds check_interval{1};
constexpr std::chrono::seconds slow_acceptance{1};
constexpr std::chrono::seconds last_wait_for_acceptance{1};
constexpr std::chrono::seconds old_backlog_age{5};

Options relaying_options(Options options, const DiagnosticHandler& report) {
    options.when_full = WhenFull::wait;
    // The node's outbox must hold a whole batch, or `announce` would wait where no signal reaches it.
    options.outbox_bytes = std::size_t{64} << 20;
    options.drain_timeout = {};
    options.on_diagnostic = [report](const Diagnostic& diagnostic) {
        // These two would tell of a loss, yet the rows stay in the outbox.
        if (diagnostic.code == Code::refused || diagnostic.code == Code::closed) return;
        if (diagnostic.level != Diagnostic::Level::info) report(diagnostic);
    };
    return options;
}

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
      broker_(options.broker),
      interrupted_(interrupted),
      report_(std::move(report)),
      database_(settings.url, settings.timeout),
      node_(relaying_options(options, report_)),
      sweep_(overdue_interval),
      backlog_count_(PeriodicTask::Clock::duration::zero()) {}

void Relay::run() {
    if (!prepare_database()) return;
    report_({Level::info, "relaying from " + database_.name() + " to " + broker_});
    next_checks_ = Clock::now() + check_interval;
    while (!interrupted_.raised()) {
        Clock::time_point next_batch;
        const bool worked = try_database([&] {
            next_batch = relay_batch();
            if (interrupted_.raised()) return;
            sweep_.run_if_due([&] { outbox_.sweep(); });
            run_checks();
        });
        pause_until(worked ? next_batch : Clock::now() + reconnect_pause);
    }
}

bool Relay::prepare_database() {
    const auto deadline = Clock::now() + settings_.timeout;
    for (; !interrupted_.raised(); pause_until(Clock::now() + reconnect_pause)) {
        try {
            if (settings_.install) install();
            check_schema(database_);
            if (is_schema_outdated(database_)) {
                report_({Level::warning,
                         database_.name() +
                             " has the functions of an older wipecast, which slow its commits; to upgrade them, run "
                             "relay with --install as their owner",
                         Code::unsupported});
            }
            return true;
        } catch (const detail::postgres::Error& error) {
            if (!error.sqlstate().empty() || Clock::now() >= deadline) throw;
            database_trouble_.raise(Code::unavailable, error.what(), error.what() + std::string("; trying again"));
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
        report_({Level::warning, std::string("cannot upgrade the outbox: ") + error.what(), Code::unavailable});
    }
}

Relay::Clock::time_point Relay::relay_batch() {
    const auto start = Clock::now();
    OutboxBatch batch;
    if (start >= next_claim_ || outbox_.has_new_rows()) {
        batch = outbox_.claim();
        next_claim_ = batch.is_full ? start : Clock::now() + overdue_interval;
    }
    database_trouble_.clear(database_.name() + " answers again");
    if (batch.rows.empty()) {
        const auto end = Clock::now();
        const Clock::duration rest = end - start >= slow_empty_scan
                                         ? std::min<Clock::duration>(4 * (end - start), overdue_interval)
                                         : Clock::duration::zero();
        return std::max(start + settings_.poll, end + rest);
    }
    deliver(batch.rows);
    if (batch.is_full) return start;
    return Clock::now() + (batch.rows.size() < busy_batch_rows ? settings_.poll : std::max(settings_.poll, busy_pause));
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

    OutboxTable::Selection accepted;
    OutboxTable::Selection unanswered;
    for (const auto& [row, ticket] : sent) {
        const Receipt receipt = await_answer(ticket);
        if (receipt.accepted()) {
            accepted.push_back(row);
            if (row->entity) audience_.note(*row->entity, ticket);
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
        report_({Level::info, "leaving " + detail::counted(unanswered.size(), "event") + " in the outbox"});
}

Ticket Relay::announce(const OutboxRow& row) {
    const auto readable = [](const std::optional<std::string>& text, const std::string& name) -> const std::string& {
        if (!text) throw InvalidInput(name + " is too long, or cannot be converted to UTF-8");
        return *text;
    };
    const std::string& entity = readable(row.entity, "entity");
    if (row.action == "reset") return node_.announce_reset(entity);
    return node_.announce(entity, parse_action(readable(row.action, "action")), readable(row.key, "key"));
}

Receipt Relay::await_answer(const Ticket& ticket) {
    const auto start = Clock::now();
    while (true) {
        const bool may_wait = Clock::now() < exit_by_;
        Receipt receipt = may_wait ? ticket.wait_accepted(relay_wait_slice) : ticket.receipt();
        if (receipt.state != Receipt::State::queued) {
            broker_trouble_.clear("the broker answers again");
            return receipt;
        }
        if (!may_wait) return receipt;
        if (interrupted_.raised()) {
            exit_by_ = std::min(exit_by_, Clock::now() + last_wait_for_acceptance);
        } else if (Clock::now() - start >= slow_acceptance) {
            const std::string cause =
                receipt.reason.empty() ? "the broker at " + broker_ + " has yet to accept them" : receipt.reason;
            broker_trouble_.raise(receipt.code == Code::none ? Code::timed_out : receipt.code, cause,
                                  "events wait in the outbox: " + cause);
            // A failure of the database must not end this wait, or the node would be given a batch on top of this one.
            try_database([&] { run_checks(); });
        }
    }
}

void Relay::postpone(const OutboxTable::Selection& rows, const std::string& reason) {
    outbox_.postpone(rows, printable(reason));
    const auto news = static_cast<std::uint64_t>(std::ranges::count(rows, false, &OutboxRow::was_refused));
    if (news == 0) return;
    const OutboxRow& first = **std::ranges::find(rows, false, &OutboxRow::was_refused);
    report_({Level::error,
             "cannot announce row " + std::to_string(first.id) + " of wipecast.outbox" +
                 (news > 1 ? " and " + detail::grouped(news - 1) + " more" : "") + ": " + reason +
                 "; a refused row stays there, and is tried again",
             Code::refused});
}

void Relay::run_checks() {
    if (Clock::now() < next_checks_) return;
    next_checks_ = Clock::now() + check_interval;
    check_schema_format(database_);
    audience_.warn_of_unheard(node_, wait_for_audience);
    backlog_count_.run_if_due([&] { check_backlog(); });
}

void Relay::check_backlog() {
    const OutboxBacklog backlog = outbox_.backlog();
    if (backlog.age >= old_backlog_age) {
        old_backlog_.raise(Code::timed_out, "age", describe_backlog(backlog));
    } else {
        old_backlog_.clear("the outbox has caught up");
    }
    // With nothing to announce, a wrong address would otherwise go unnoticed.
    if (backlog.events > 0) return;
    if (node_.wait_fresh({})) {
        broker_trouble_.clear("the broker answers again");
    } else {
        broker_trouble_.raise(Code::no_answer, "absent", "waiting for a broker at " + broker_);
    }
}

bool Relay::try_database(const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const detail::postgres::Error& error) {
        const std::string remedy = error.is_missing_table() ? "; run relay with --install to make it" : "";
        database_trouble_.raise(error.is_missing_table() ? Code::not_found : Code::unavailable, error.what(),
                                error.what() + remedy + (interrupted_.raised() ? "" : "; trying again"));
        return false;
    }
}

void Relay::pause_until(Clock::time_point end) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - Clock::now());
    if (left.count() <= 0) return;
    pollfd signal{.fd = interrupted_.descriptor(), .events = POLLIN, .revents = 0};
    poll(&signal, 1, static_cast<int>(left.count()));
}

}  // namespace wipecast::sources
