#include "tools/sources/follow/table_watch.hpp"

#include <algorithm>

#include "lib/text/utf8.hpp"
#include "tools/sources/follow/publication.hpp"

namespace wipecast::sources {
namespace {

constexpr std::chrono::seconds pause_after_failed_repair{1};
constexpr const char* lock_not_available = "55P03";

}  // namespace

TableWatch::TableWatch(const FollowSettings& settings, Server& server, Catalog& catalog, Pump& pump)
    : settings_(&settings),
      server_(&server),
      catalog_(&catalog),
      pump_(&pump),
      coverage_(catalog.entities().size(), Coverage{StandingWarning(pump.reporter())}) {}

Survey TableWatch::survey_and_repair(std::chrono::milliseconds lock_timeout) {
    Survey survey = catalog_->survey();
    const std::vector<Repair> repairs = plan_repairs(survey, catalog_->publication(), server_->major_version());
    if (repairs.empty()) repair_trouble_.clear("the publication " + catalog_->publication() + " is in order");
    if (!settings_->install) {
        const auto urgent = std::ranges::find(repairs, true, &Repair::is_urgent);
        if (urgent == repairs.end()) return survey;
        repair_trouble_.raise(Code::unavailable, urgent->statement,
                              "UPDATE and DELETE fail on a published table that has lost its replica identity; give it "
                              "one, or run `" +
                                  urgent->statement + "`");
        return survey;
    }
    if (repairs.empty() || Clock::now() < next_repair_) return survey;
    std::string failure;
    for (const Repair& repair : repairs) {
        try {
            if (!make_repair(*server_, repair, lock_timeout)) continue;
            pump_->report({Diagnostic::Level::info, "ran `" + repair.statement + "`"});
        } catch (const detail::postgres::Error& error) {
            if (error.sqlstate().empty()) throw;
            if (failure.empty()) failure = "cannot run `" + repair.statement + "`: " + error.what();
            if (error.sqlstate() == lock_not_available) break;
        }
    }
    if (!failure.empty()) {
        next_repair_ = Clock::now() + pause_after_failed_repair;
        repair_trouble_.raise(Code::unavailable, failure, failure + "; trying again");
    }
    return catalog_->survey();
}

void TableWatch::cover(const Survey& survey) {
    waiting_.clear("the older transactions have ended");
    for (std::size_t index = 0; index < coverage_.size(); ++index) {
        const std::string& entity = entities()[index];
        const EntitySurvey& found = survey.entities[index];
        Coverage& coverage = coverage_[index];
        if (const std::string trouble = explain(found); !trouble.empty()) {
            coverage.fingerprint.clear();
            pump_->source()->suspend(entity, trouble);
            coverage.trouble.raise(Code::unavailable, trouble,
                                   "not vouching for " + detail::quote(entity) + ": " + trouble);
        } else if (coverage.fingerprint != found.fingerprint) {
            if (!coverage.fingerprint.empty()) {
                pump_->report({Diagnostic::Level::info,
                               "a table of " + detail::quote(entity) + " has changed, so that entity is reset",
                               Code::reset});
            }
            coverage.fingerprint = found.fingerprint;
            pump_->source()->cover(entity);
            coverage.trouble.clear("vouching for " + detail::quote(entity) + " again");
        }
    }
}

void TableWatch::suspend_all(const std::string& reason) {
    for (const std::string& entity : entities()) pump_->source()->suspend(entity, reason);
    for (Coverage& coverage : coverage_) coverage.fingerprint.clear();
}

void TableWatch::report_wait_for_writers() {
    const std::string oldest = server_->describe_oldest_writer();
    if (oldest.empty()) return;
    const std::string reason = "waiting for transactions that began earlier to end; " + oldest;
    suspend_all(reason);
    waiting_.raise(Code::timed_out, reason, reason);
}

std::string TableWatch::explain(const EntitySurvey& entity) const {
    const bool install_would_help = !settings_->install && entity.problems.empty() && !entity.unpublished.empty();
    return entity.trouble() + (install_would_help ? "; mend that, or run follow with --install" : "");
}

}  // namespace wipecast::sources
