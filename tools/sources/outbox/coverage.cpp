#include "tools/sources/outbox/coverage.hpp"

#include <algorithm>
#include <utility>

#include <wipecast/event.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"
#include "tools/sources/outbox/schema.hpp"

namespace wipecast::sources {

OutboxCoverage::OutboxCoverage(Database& database, Pump& pump, std::vector<std::string> announced)
    : database_(database), pump_(pump), announced_(std::move(announced)) {
    for (const std::string& entity : announced_) pump_.source()->suspend(entity, "it has yet to reach the database");
}

void OutboxCoverage::look() {
    Installation installation = inspect_installation(database_);
    std::map<std::string, EntityFeed> feeds = watches_.look();
    look_at_functions(installation.functions);
    installation_ = std::move(installation);
    feeds_ = std::move(feeds);
    for (const std::string& entity : announced_) feeds_.try_emplace(entity);
    if (feeds_.empty() && told_.empty()) {
        nothing_watched_.raise(Code::not_found, "none",
                               "vouching for nothing yet; call wipecast.watch, or name with --entity what writers "
                               "announce in SQL");
    }
    tell_source();
}

void OutboxCoverage::look_at_outbox() {
    if (inspect_installation(database_).outbox != installation_.outbox) look();
}

void OutboxCoverage::look_at_functions(const std::string& fingerprint) {
    if (fingerprint != installation_.functions) {
        function_trouble_ = find_function_trouble(database_);
        // Unlike a trigger, a function can be replaced while transactions that have used it are still open.
        if (!installation_.functions.empty()) {
            old_writers_.emplace(database_, watches_.sql_for_tables() + " || 'wipecast.outbox'::regclass::oid");
        }
    }
    if (old_writers_ && old_writers_->have_ended(database_)) old_writers_.reset();
}

bool OutboxCoverage::mend() {
    if (!function_trouble_.empty()) {
        try {
            install_schema(database_, Replace::all_functions);
        } catch (const detail::postgres::Error& error) {
            if (error.sqlstate().empty()) throw;
            cannot_restore_.raise(Code::unavailable, error.what(),
                                  std::string("cannot restore the functions: ") + error.what());
        }
    }
    watches_.mend();
    return !function_trouble_.empty() ||
           std::ranges::any_of(feeds_, [](const auto& entry) { return !entry.second.trouble.empty(); });
}

void OutboxCoverage::set_refusal(const std::string& reason) {
    if (std::exchange(refusal_, reason) != reason) tell_source();
}

void OutboxCoverage::note_gap() {
    for (auto& [entity, told] : told_) told.fingerprint.reset();
    tell_source();
}

std::string OutboxCoverage::common_trouble() const {
    if (!installation_.trouble.empty()) return installation_.trouble;
    if (!function_trouble_.empty()) return function_trouble_;
    if (old_writers_) return "a transaction that began before the functions changed is still open";
    return refusal_;
}

void OutboxCoverage::tell_source() {
    for (const auto& [entity, feed] : feeds_) {
        if (!is_built_in(entity)) told_.try_emplace(entity, Told{.warning = StandingWarning(pump_.reporter())});
    }
    for (const auto& [entity, told] : told_) {
        const auto feed = feeds_.find(entity);
        tell_source(entity, feed != feeds_.end() ? feed->second : EntityFeed{.trouble = "no table is watched for it"});
    }
}

void OutboxCoverage::tell_source(const std::string& entity, const EntityFeed& feed) {
    Told& told = told_.at(entity);
    std::string trouble = printable(feed.trouble.empty() ? common_trouble() : feed.trouble);
    const std::string fingerprint = installation_.outbox + installation_.functions + feed.fingerprint;
    try {
        if (!trouble.empty()) {
            told.fingerprint.reset();
            pump_.source()->suspend(entity, trouble);
        } else if (told.fingerprint != fingerprint) {
            pump_.source()->cover(entity);
            if (std::exchange(told.fingerprint, fingerprint)) {
                pump_.report({Diagnostic::Level::info,
                              "writes of " + detail::quote(entity) +
                                  " may have gone unannounced, since a table, a trigger, a function or the server "
                                  "changed; it is reset",
                              Code::reset});
            }
        }
    } catch (const InvalidInput& error) {
        trouble = error.what();
    }
    if (trouble.empty()) {
        told.warning.clear("vouching for " + detail::quote(entity) + " again");
    } else {
        told.warning.raise(Code::unavailable, trouble, "not vouching for " + detail::quote(entity) + ": " + trouble);
    }
}

}  // namespace wipecast::sources
