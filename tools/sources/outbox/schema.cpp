#include "tools/sources/outbox/schema.hpp"

#include <cstdint>
#include <string>

#include "lib/text/utf8.hpp"
#include "tools/sources/outbox/schema_parts.hpp"

namespace wipecast::sources {
namespace {

// These read the catalog itself: that takes no rights, and sees what another installer has just committed.
std::string sql_from_function(const std::string& name) {
    return "FROM pg_namespace n JOIN pg_proc ON pronamespace = n.oid WHERE nspname = 'wipecast' AND proname = '" +
           name + "'";
}

std::string sql_for_has_function(const std::string& name) { return "EXISTS (SELECT " + sql_from_function(name) + ")"; }

std::string sql_for_exists(const SchemaPart& part) {
    if (part.kind != PartKind::table && part.kind != PartKind::view) return sql_for_has_function(part.name);
    return std::string("EXISTS (SELECT FROM pg_namespace n JOIN pg_class ON relnamespace = n.oid AND relname = '") +
           part.name + "' WHERE nspname = 'wipecast')";
}

std::string sql_for_rights(const SchemaPart& part) {
    const std::string function = std::string(" ON FUNCTION wipecast.") + part.name;
    if (part.kind == PartKind::public_function) return "GRANT EXECUTE" + function + " TO PUBLIC;\n";
    if (part.kind == PartKind::restricted_function) return "REVOKE ALL" + function + " FROM PUBLIC;\n";
    return "";
}

bool holds_in(Database& database, const std::string& condition) {
    return database.run("SELECT (" + condition + ")::text").text(0, 0) == "true";
}

}  // namespace

std::int64_t installed_revision(Database& database) {
    if (!holds_in(database, sql_for_has_function("_revision"))) return 1;
    return parse_bigint(database.run("SELECT wipecast._revision()::text").text(0, 0));
}

void install_schema(Database& database, Replace replace) {
    // The number of the lock is "wipecast" in ASCII.
    std::string steps = "PERFORM pg_advisory_xact_lock(x'7769706563617374'::bigint);\n";
    steps += "IF " + sql_for_has_function("_format") + " THEN\n";
    steps += "    IF wipecast._format() <> " + std::to_string(schema_format) + " THEN RETURN; END IF;\n";
    steps += "    outdated := NOT " + sql_for_has_function("_revision") + ";\n";
    steps += "    IF NOT outdated THEN outdated := wipecast._revision() " +
             std::string(replace == Replace::all_functions ? "<= " : "< ") + std::to_string(schema_revision) +
             "; END IF;\nEND IF;\n";
    // New parts get the owner of the old ones, who can then upgrade them all. Readers of the view queue behind us.
    steps += "IF outdated THEN SET LOCAL lock_timeout = '1s';\n";
    steps += "    PERFORM set_config('role', pg_get_userbyid(proowner), true) " + sql_from_function("_format") +
             ";\nEND IF;\n";
    steps +=
        "IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'wipecast') THEN CREATE SCHEMA wipecast; END IF;\n";
    for (const SchemaPart& part : schema_parts()) {
        steps += "IF NOT " + sql_for_exists(part) + " THEN" + part.definition + sql_for_rights(part);
        if (part.kind != PartKind::table) steps += std::string("ELSIF outdated THEN") + part.definition;
        steps += "END IF;\n";
    }
    database.run("DO $install$ DECLARE outdated boolean := false; BEGIN\n" + steps + "END $install$");
}

bool is_schema_outdated(Database& database) {
    return holds_in(database, sql_for_has_function("_format")) && installed_revision(database) < schema_revision;
}

void check_schema(Database& database) {
    if (holds_in(database, sql_for_has_function("_format"))) check_schema_format(database);
    const std::int64_t revision = installed_revision(database);
    for (const SchemaPart& part : schema_parts()) {
        if (part.first_revision > revision || holds_in(database, sql_for_exists(part))) continue;
        throw Unavailable(database.name() + " has no wipecast." + part.name + "; run relay with --install to make it",
                          Code::not_found);
    }
    const auto lacking = database.run(R"(
        SELECT current_user::text, privilege FROM unnest(ARRAY['SELECT', 'UPDATE', 'DELETE']) AS privilege
        WHERE NOT has_table_privilege('wipecast.outbox', privilege))");
    if (lacking.size() > 0) {
        throw Unavailable(database.name() + ": the user " + detail::quote(lacking.text(0, 0)) + " lacks " +
                          lacking.text(0, 1) + " on wipecast.outbox; grant it SELECT, UPDATE and DELETE");
    }
}

void check_schema_format(Database& database) {
    const std::int64_t format = parse_bigint(database.run("SELECT wipecast._format()::text").text(0, 0));
    if (format == schema_format) return;
    throw Unavailable(database.name() + " has an outbox of format " + std::to_string(format) +
                          ", and this relay knows only format " + std::to_string(schema_format) +
                          "; use a newer wipecast",
                      Code::unsupported);
}

}  // namespace wipecast::sources
