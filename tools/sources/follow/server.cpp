#include "tools/sources/follow/server.hpp"

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"
#include "tools/sources/follow/settings.hpp"

namespace wipecast::sources {
namespace {

/// Before it, pgoutput sends no logical messages.
constexpr int oldest_major_version = 14;

}  // namespace

Server::Server(const std::string& url, std::chrono::milliseconds patience)
    : connection_({.url = url,
                   .application = follower_application,
                   .patience = patience,
                   .set_up = "SET synchronous_commit = local",
                   .pooled_set_up = "SELECT set_config('synchronous_commit', 'local', true)"}) {}

std::vector<std::string> Server::problems() {
    const auto facts = connection_.query(R"(
        SELECT current_setting('server_version_num')::bigint / 10000, current_setting('server_version'),
               current_setting('wal_level'), current_setting('max_wal_senders')::bigint,
               current_setting('max_replication_slots')::bigint, (SELECT count(*) FROM pg_replication_slots))");
    major_version_ = static_cast<int>(facts.number(0, 0));
    if (major_version_ < oldest_major_version) {
        throw Unavailable(name() + " has version " + printable(facts.text(0, 1)) + ", and follow needs " +
                              std::to_string(oldest_major_version) + " or newer; upgrade it, or use wipecast relay",
                          Code::unsupported);
    }
    std::vector<std::string> found;
    if (facts.text(0, 2) != "logical") {
        found.push_back("wal_level is " + printable(facts.text(0, 2)) +
                        "; run `ALTER SYSTEM SET wal_level = logical` and restart the server, or use wipecast relay");
    }
    if (facts.number(0, 3) == 0) found.emplace_back("max_wal_senders is 0; raise it, and restart the server");
    if (facts.number(0, 5) >= facts.number(0, 4)) {
        found.push_back(
            "no replication slot is free; drop one that is not needed, or raise max_replication_slots from " +
            std::to_string(facts.number(0, 4)) + " and restart the server");
    }
    if (std::string problem = standby_problem(); !problem.empty()) found.push_back(std::move(problem));
    return found;
}

std::string Server::standby_problem() {
    const auto settings =
        connection_.query("SELECT current_setting('synchronous_standby_names'), current_setting('application_name')");
    if (!names_standby(settings.text(0, 0), settings.text(0, 1))) return {};
    return "synchronous_standby_names is " + detail::quote(settings.text(0, 0)) + ", so commits would take " +
           detail::quote(settings.text(0, 1)) + " for a standby; list only the real standbys there, by name";
}

Snapshot Server::snapshot() { return Snapshot(connection_.script("SELECT pg_current_snapshot()::text").text(0, 0)); }

std::uint64_t Server::new_transaction_id() {
    return connection_.query("SELECT pg_current_xact_id()::text::bigint").number(0, 0);
}

void Server::emit_marker(const std::string& content) {
    using detail::postgres::Value;
    connection_.query("SELECT pg_logical_emit_message(true, $1, $2)",
                      {Value::text(marker_prefix), Value::text(content)});
}

std::string Server::describe_oldest_writer() {
    const auto oldest = connection_.query(R"(
        SELECT coalesce('process ' || pid, 'a prepared transaction') FROM pg_locks
        WHERE locktype = 'transactionid' AND granted AND mode = 'ExclusiveLock'
        ORDER BY age(transactionid) DESC LIMIT 1)");
    return oldest.size() == 0 ? "" : "the oldest is " + oldest.text(0, 0);
}

}  // namespace wipecast::sources
