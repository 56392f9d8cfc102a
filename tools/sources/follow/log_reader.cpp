#include "tools/sources/follow/log_reader.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/text/counting.hpp"

namespace wipecast::sources {
namespace {

constexpr std::size_t most_messages_per_round = 8192;
constexpr std::size_t most_bytes_per_round = std::size_t{1} << 20;
/// Further marks wait, and the newest stands for them all.
constexpr std::size_t most_markers_under_way = 64;
constexpr std::chrono::seconds longest_between_markers{1};
constexpr std::chrono::seconds server_check_interval{1};
/// All entities wait while a repair does.
constexpr std::chrono::milliseconds running_lock_timeout{100};

/// A few commits in a row get a snapshot each, at once. A steady flow shares one per interval, since every round
/// costs the database a query and the broker a batch.
constexpr std::chrono::milliseconds steady_snapshot_interval{10};
constexpr std::chrono::milliseconds snapshot_burst = 8 * steady_snapshot_interval;
/// Nearly always a commit is visible at the second look, which therefore comes at once.
constexpr std::chrono::microseconds first_snapshot_pause{250};
constexpr std::chrono::milliseconds longest_snapshot_pause{20};

}  // namespace

LogReader::LogReader(const FollowSettings& settings, Server& server, LogStream& stream, TableWatch& tables, Pump& pump,
                     Survey survey)
    : settings_(&settings),
      server_(&server),
      stream_(&stream),
      tables_(&tables),
      pump_(&pump),
      survey_(std::move(survey)),
      transactions_(settings.reset_above),
      first_transaction_(server.new_transaction_id()),
      next_checks_(Clock::now() + server_check_interval) {
    transactions_.set_routes(survey_.routes);
    pump.database_answered(server.name());
}

void LogReader::run() {
    while (!pump_->is_interrupted()) {
        const bool has_read_all = read_some();
        stream_->confirm();
        announce_visible();
        // The snapshot just taken is younger than the mark, so what it hides was not visible then either.
        if (reached_ && !pump_->is_interrupted()) pump_->source()->vouch(*std::exchange(reached_, std::nullopt));
        if (first_transaction_) await_older_transactions();

        const std::optional<Mark> mark =
            markers_.size() < most_markers_under_way ? pump_->source()->take_mark() : std::nullopt;
        if (mark || Clock::now() >= next_marker_) {
            send_marker(mark);
            // Markers flow even while a table's changes do not, so this must come between a mark and its watermark.
            check_tables();
        }
        if (Clock::now() >= next_checks_) {
            check_server();
            if (first_transaction_) tables_->report_wait_for_writers();
            pump_->check_broker();
            pump_->check_audience();
        }
        if (has_read_all) rest();
    }
}

bool LogReader::read_some() {
    const std::size_t byte_limit = transactions_.held_bytes() + most_bytes_per_round;
    for (std::size_t count = 0; count < most_messages_per_round && transactions_.held_bytes() < byte_limit; ++count) {
        const std::optional<pgoutput::Message> message = stream_->next();
        if (!message) return true;
        transactions_.take(*message);
        if (const auto* logical = std::get_if<pgoutput::LogicalMessage>(&*message)) on_marker(*logical);
    }
    return false;
}

void LogReader::on_marker(const pgoutput::LogicalMessage& message) {
    if (!message.is_transactional || message.prefix != marker_prefix) return;
    if (markers_.empty() || message.content != markers_.front().content) return;
    if (markers_.front().mark) reached_ = markers_.front().mark;
    markers_.pop_front();
}

void LogReader::announce_visible() {
    const auto now = Clock::now();
    const bool has_news = transactions_.held() > hidden_;
    if (transactions_.held() == 0 || (!has_news && !reached_ && now < next_snapshot_)) return;

    const std::vector<Transaction> visible = transactions_.release(server_->snapshot());
    hidden_ = transactions_.held();
    if (has_news)
        snapshots_paid_at_ = std::clamp(snapshots_paid_at_, now, now + snapshot_burst) + steady_snapshot_interval;
    snapshot_pause_ =
        has_news ? Clock::duration::zero()
                 : std::clamp<Clock::duration>(2 * snapshot_pause_, first_snapshot_pause, longest_snapshot_pause);
    next_snapshot_ = now + snapshot_pause_;

    const std::vector<std::string>& entities = tables_->entities();
    const Pump::Meanwhile meanwhile = [this] { while_broker_is_slow(); };
    for (const Transaction& transaction : visible) {
        for (const EntityIndex entity : transaction.resets) {
            pump_->announce_reset(entities[entity]);
            if (!pump_->await_room(meanwhile)) return;
        }
        for (const KeyChange& change : transaction.changes) {
            pump_->announce(entities[change.entity], change.action, change.key);
            if (!pump_->await_room(meanwhile)) return;
            stream_->confirm();  // A large transaction can outlast the server's patience.
        }
    }
}

void LogReader::await_older_transactions() {
    if (server_->snapshot().xmin() <= *first_transaction_) return;
    first_transaction_.reset();
    check_tables();
    pump_->report({Diagnostic::Level::info, "following " + detail::counted(survey_.routes.size(), "table") + " of " +
                                                server_->name() + " for " + pump_->broker()});
}

void LogReader::send_marker(std::optional<Mark> mark) {
    markers_.push_back({stream_->slot() + ' ' + std::to_string(++markers_sent_), mark, Clock::now()});
    server_->emit_marker(markers_.back().content);
    pump_->source()->set_backlog(transactions_.backlog());
    next_marker_ = Clock::now() + longest_between_markers;
}

void LogReader::check_tables() {
    Survey survey = tables_->survey_and_repair(running_lock_timeout);
    // A transaction that was open while a table was published may have changed it without that being streamed.
    // Making a slot waits for those transactions.
    if (!std::ranges::includes(survey_.publishing, survey.publishing)) throw StartOver("the publication has changed");
    for (std::size_t entity = 0; entity < survey.entities.size(); ++entity) {
        if (survey.entities[entity].fingerprint == survey_.entities[entity].fingerprint) continue;
        transactions_.distrust(static_cast<EntityIndex>(entity));
    }
    transactions_.set_routes(survey.routes);
    survey.publishing = std::move(survey_.publishing);
    survey_ = std::move(survey);
    if (!first_transaction_) tables_->cover(survey_);
}

void LogReader::check_server() {
    next_checks_ = Clock::now() + server_check_interval;
    if (const std::string problem = server_->standby_problem(); !problem.empty()) {
        throw Unavailable("cannot follow " + server_->name() + ": " + problem);
    }
    if (!markers_.empty() && Clock::now() - markers_.front().sent > settings_->max_behind) {
        throw StartOver("more than " + format_duration(settings_->max_behind) + " behind the database's log");
    }
}

void LogReader::while_broker_is_slow() {
    stream_->confirm();
    if (Clock::now() < next_checks_) return;
    // We stand still, and this marker's age tells for how long.
    if (markers_.empty()) send_marker(std::nullopt);
    check_server();
}

void LogReader::rest() {
    const auto now = Clock::now();
    Clock::time_point end = std::min({stream_->next_deadline(), next_marker_, next_checks_});
    if (first_transaction_) end = std::min(end, now + longest_snapshot_pause);
    const auto next_round = snapshots_paid_at_ - snapshot_burst;
    if (markers_.size() >= most_markers_under_way) {
        pump_->pause_until(std::min(end, now + steady_snapshot_interval));
    } else if (next_round > now && markers_.empty()) {
        pump_->wait_until(std::min(end, next_round));
    } else {
        pump_->wait_until(hidden_ > 0 ? std::min(end, next_snapshot_) : end, stream_->descriptor());
    }
}

}  // namespace wipecast::sources
