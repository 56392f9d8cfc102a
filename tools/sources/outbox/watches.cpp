#include "tools/sources/outbox/watches.hpp"

#include <cstddef>
#include <utility>

#include "lib/text/utf8.hpp"

namespace wipecast::sources {

bool Watches::Known::was_unwatched() const {
    if (state.is_recorded || state.has_row_trigger) return false;
    if (was_recorded) return true;
    return state.table_oid == table_oid &&
           (state.truncate_trigger_oid.empty() || state.truncate_trigger_oid != truncate_trigger_oid);
}

Watches::Watches(Database& database, DiagnosticHandler report) : database_(database), report_(std::move(report)) {}

std::map<std::string, EntityFeed> Watches::look() {
    for (Watch& watch : find_watches(database_, !has_looked_)) known_.try_emplace(std::move(watch));
    has_looked_ = true;
    std::vector<Watch> watches;
    watches.reserve(known_.size());
    for (const auto& [watch, known] : known_) watches.push_back(watch);
    std::vector<WatchState> states = inspect_watches(database_, watches);

    std::map<std::string, EntityFeed> feeds;
    for (std::size_t place = 0; place < watches.size(); ++place) {
        const Watch& watch = watches[place];
        Known& known = known_.at(watch);
        known.state = std::move(states[place]);
        const WatchState& state = known.state;
        // Nobody can read a table that is gone, but another may yet take its name.
        if (state.table_oid.empty()) continue;
        if (state.has_row_trigger || known.table_oid.empty()) {
            known.table_oid = state.table_oid;
            known.truncate_trigger_oid = state.truncate_trigger_oid;
        }
        if (known.was_unwatched()) {
            report_({Diagnostic::Level::info, detail::quote(watch.schema + "." + watch.table) +
                                                  " is no longer watched by " + detail::quote(watch.key_column) +
                                                  " for " + detail::quote(watch.entity)});
            known_.erase(watch);
            continue;
        }
        known.was_recorded = state.is_recorded;
        EntityFeed& feed = feeds[watch.entity];
        feed.fingerprint += state.fingerprint;
        if (state.trouble.empty()) {
            known.mend_failure.clear();
        } else if (feed.trouble.empty()) {
            feed.trouble = state.trouble + "; " +
                           (known.mend_failure.empty() ? "wipecast.watch or relay --install mends it"
                                                       : "cannot mend it: " + known.mend_failure);
        }
    }
    return feeds;
}

void Watches::mend() {
    for (auto& [watch, known] : known_) {
        const WatchState& state = known.state;
        try {
            if (!state.trouble.empty()) {
                mend_watch(database_, watch, state);
            } else if (state.has_row_trigger && !state.is_recorded && !std::exchange(known.has_tried_to_record, true)) {
                record_watch(database_, watch, state);
            }
        } catch (const detail::postgres::Error& error) {
            if (error.sqlstate().empty()) throw;
            known.mend_failure = error.what();
        }
    }
}

std::string Watches::sql_for_tables() const {
    std::string oids = "'{0";
    for (const auto& [watch, known] : known_) oids += known.state.member_oids;
    return oids + "}'::oid[]";
}

}  // namespace wipecast::sources
