#include <algorithm>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/postgres/url.hpp"
#include "lib/text/counting.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/interruptions.hpp"
#include "tools/sources/follow/settings.hpp"

#ifdef WIPECAST_POSTGRES
#include "tools/sources/follow/follower.hpp"
#endif

namespace wipecast::cli {
namespace {

/// The pump may wait a second for the broker before the database hears from us again, so the least is two.
Flag time_limit_flag(std::string name, const std::string& help, std::chrono::milliseconds& target) {
    return {std::move(name), "DURATION", help + " (default " + format_duration(target) + ")",
            [&target](const std::string& value) {
                target = parse_duration(value);
                if (target < std::chrono::seconds(2) || target > std::chrono::hours(1)) {
                    throw InvalidInput("it must be from 2s to 1h");
                }
            }};
}

class FollowCommand : public Command {
public:
    Usage usage() override {
        const Flag table{.name = "--table",
                         .value_name = "TABLE:ENTITY:COLUMN",
                         .help = "Announce this table's rows as that entity, by that key column; may be repeated",
                         .take = [this](const std::string& value) { add_table(value); },
                         .repeats = true};
        return {
            .name = "follow",
            .operands = "URL",
            .max_operands = any_number,  // The usual error would repeat the extra word, which may be a password.
            .summary = "Announce a PostgreSQL database's commits from its log, with no triggers",
            .flags = {text_flag("--source", "NAME", "The source's name in the broker's [[guard]]", settings_.source),
                      table,
                      switch_flag("--install", "Make the publication, and mend it after a migration",
                                  settings_.install),
                      count_flag("--reset-above",
                                 "Announce a transaction of more rows than this as a reset (default " +
                                     detail::grouped(settings_.reset_above) + ")",
                                 settings_.reset_above),
                      time_limit_flag("--max-behind", "Skip to the end of the log, with a reset, once this far behind",
                                      settings_.max_behind),
                      time_limit_flag("--timeout", "Give up a connection to the database that is silent this long",
                                      settings_.timeout)},
            .examples =
                R"(  wipecast follow postgresql://app@db-1/shop --source shop --table prices:price:item --install

The server needs wal_level = logical, and the user REPLICATION. With these lines in the broker's configuration, caches
of the entity are bypassed whenever no follower is current:
  [[guard]]
  source = "shop"
  entities = ["price"])"};
    }

    ExitCode run(const std::vector<std::string>& operands, [[maybe_unused]] Options options) override {
        if (operands.empty() || !detail::postgres::is_url(operands.front())) {
            throw InvalidInput(
                "follow needs the URL of a PostgreSQL database, such as postgresql://USER@HOST:PORT/DATABASE");
        }
        if (operands.size() > 1) throw InvalidInput("follow takes one URL; put --table before each table");
        if (settings_.source.empty()) throw InvalidInput("follow needs --source NAME, as in the broker's [[guard]]");
        if (settings_.tables.empty()) throw InvalidInput("follow needs --table TABLE:ENTITY:COLUMN, once or more");
        settings_.url = operands.front();
#ifdef WIPECAST_POSTGRES
        sources::Follower(settings_, options, catch_interruptions(), report).run();
        return ExitCode::done;
#else
        throw Unavailable(
            "follow needs libpq, and this wipecast was built without it; install libpq-dev, and build "
            "with -DWIPECAST_POSTGRES=ON",
            Code::unsupported);
#endif
    }

private:
    void add_table(const std::string& text) {
        sources::FollowedTable table = sources::parse_followed_table(text);
        if (std::ranges::find(settings_.tables, table) != settings_.tables.end()) return;
        if (settings_.tables.size() == sources::max_followed_tables) {
            throw InvalidInput("one follower takes at most " + detail::grouped(sources::max_followed_tables),
                               Code::over_limit);
        }
        settings_.tables.push_back(std::move(table));
    }

    sources::FollowSettings settings_;
};

}  // namespace

std::unique_ptr<Command> make_follow_command() { return std::make_unique<FollowCommand>(); }

}  // namespace wipecast::cli
