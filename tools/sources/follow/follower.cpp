#include "tools/sources/follow/follower.hpp"

#include <algorithm>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "tools/sources/follow/log_reader.hpp"
#include "tools/sources/follow/publication.hpp"

namespace wipecast::sources {
namespace {

constexpr std::chrono::milliseconds shortest_restart_pause{100};
constexpr std::chrono::milliseconds longest_restart_pause{1000};
constexpr std::chrono::seconds slot_check_interval{1};

std::string joined_statements(const std::vector<Repair>& repairs) {
    std::string statements;
    for (const Repair& repair : repairs) statements += (statements.empty() ? "" : " ") + repair.statement + ';';
    return statements;
}

}  // namespace

Follower::Follower(FollowSettings settings, const Options& options, const detail::Latch& interrupted,
                   DiagnosticHandler report)
    : settings_(std::move(settings)),
      server_(settings_.url, settings_.timeout),
      pump_({.source = settings_.source, .waits_in = "the database's log"}, options, interrupted, std::move(report)) {}

void Follower::run() {
    tables_.suspend_all("it is starting");
    if (!prepare()) return;
    std::chrono::milliseconds pause = shortest_restart_pause;
    // No slot is made while the broker takes nothing, since the log would pile up behind it.
    while (!pump_.is_interrupted() && pump_.await_room()) {
        const auto start = Clock::now();
        try {
            follow_new_slot();
        } catch (const StartOver& cause) {
            tables_.suspend_all(cause.what());
            pump_.report({Diagnostic::Level::warning, cause.what() + std::string("; starting over"), Code::reset});
        } catch (const Error& error) {
            if (pump_.is_interrupted()) break;
            tables_.suspend_all(error.what());
            pump_.database_failed(Code::unavailable, error.what());
        }
        pause = Clock::now() - start > longest_restart_pause ? shortest_restart_pause
                                                             : std::min(2 * pause, longest_restart_pause);
        pump_.pause_until(Clock::now() + pause);
    }
    pump_.await_all();
}

bool Follower::prepare() {
    const auto deadline = Clock::now() + settings_.timeout;
    for (; !pump_.is_interrupted(); pump_.pause_until(Clock::now() + shortest_restart_pause)) {
        try {
            check_and_install();
            return true;
        } catch (const detail::postgres::Error& error) {
            if (!error.sqlstate().empty() || Clock::now() >= deadline) throw;
            pump_.database_failed(Code::unavailable, error.what());
        }
    }
    return false;
}

void Follower::check_and_install() {
    std::vector<std::string> problems = server_.problems();
    if (problems.empty()) {
        if (std::string problem = replication_problem(); !problem.empty()) problems.push_back(std::move(problem));
    }
    const auto add = [&](const std::string& problem) {
        if (std::ranges::find(problems, problem) == problems.end()) problems.push_back(problem);
    };
    const std::vector<std::string> missing = catalog_.find_tables();
    std::ranges::for_each(missing, add);
    if (!missing.empty()) refuse_if_any(problems);

    const Survey survey = catalog_.survey();
    for (const EntitySurvey& entity : survey.entities) std::ranges::for_each(entity.problems, add);
    const std::vector<Repair> repairs = plan_repairs(survey, catalog_.publication(), server_.major_version());
    for (const Repair& repair : repairs) {
        if (settings_.install && !repair.lacking.empty()) {
            add("for --install, " + repair.lacking + "; or have the owner run `" + repair.statement + "`");
        }
    }
    refuse_if_any(problems);
    const auto unpublished =
        std::ranges::find_if(survey.entities, [](const EntitySurvey& entity) { return !entity.unpublished.empty(); });
    if (!settings_.install && !repairs.empty() && unpublished != survey.entities.end()) {
        refuse_if_any(
            {unpublished->unpublished + "; run follow with --install, or run `" + joined_statements(repairs) + "`"});
    }

    try {
        for (const std::string& warning : catalog_.spelling_warnings()) {
            pump_.report({Diagnostic::Level::warning, warning, Code::unsupported});
        }
    } catch (const detail::postgres::Error&) {
        // A migration may hold a table's lock. Only a hint is lost.
    }
}

void Follower::refuse_if_any(const std::vector<std::string>& problems) const {
    if (problems.empty()) return;
    const std::string start = "cannot follow " + server_.name() + ": ";
    for (std::size_t index = 0; index + 1 < problems.size(); ++index) {
        pump_.report({Diagnostic::Level::error, start + problems[index], Code::unavailable});
    }
    throw Unavailable(start + problems.back());
}

std::string Follower::replication_problem() {
    // Hosted servers grant the right in ways of their own, so only a try tells.
    try {
        const LogStream trial(settings_.url, settings_.timeout);
        return {};
    } catch (const detail::postgres::Error& error) {
        // If the server has gone meanwhile, this throws.
        const std::string user = server_.connection().query("SELECT quote_ident(session_user)").text(0, 0);
        return "a replication connection fails (" + std::string(error.what()).substr(server_.name().size() + 2) +
               "); it needs `ALTER ROLE " + printable(user) +
               " REPLICATION`, room under max_wal_senders, and the server itself rather than a pool";
    }
}

void Follower::follow_new_slot() {
    // After a failover this may be another server.
    if (const auto problems = server_.problems(); !problems.empty()) {
        throw Unavailable("cannot follow " + server_.name() + ": " + problems.front());
    }
    // Autovacuum gives its lock up to one that has waited for a second.
    const Survey survey = tables_.survey_and_repair(std::min(settings_.timeout / 2, std::chrono::milliseconds(1500)));
    if (survey.publication == Survey::Publication::missing) {
        throw Unavailable(server_.name() + ": " + tables_.explain(survey.entities.front()));
    }
    LogStream stream(settings_.url, settings_.timeout);
    start_stream(stream);
    LogReader(settings_, server_, stream, tables_, pump_, survey).run();
}

void Follower::start_stream(LogStream& stream) {
    auto next_check = Clock::now() + slot_check_interval;
    bool is_slot_overdue = false;
    stream.start(catalog_.publication(), [&] {
        if (pump_.is_interrupted()) throw Unavailable("interrupted");
        if (Clock::now() < next_check) return;
        next_check = Clock::now() + slot_check_interval;
        // This wait has no limit, so we make sure that there is something to wait for.
        const auto slot = server_.connection().query(
            "SELECT confirmed_flush_lsn IS NULL FROM pg_replication_slots WHERE slot_name = $1::name",
            {detail::postgres::Value::text(stream.slot())});
        if (slot.size() == 1 && slot.flag(0, 0)) {
            tables_.report_wait_for_writers();
        } else if (std::exchange(is_slot_overdue, true)) {
            throw Unavailable(server_.name() + ": no answer while making a replication slot");
        }
    });
}

}  // namespace wipecast::sources
