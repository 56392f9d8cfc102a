#include "tools/sources/outbox/installation.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "tools/sources/outbox/schema.hpp"
#include "tools/sources/outbox/schema_parts.hpp"

namespace wipecast::sources {
namespace {

/// The functions that a writer runs.
constexpr const char* sql_from_announcing_functions = R"(
    FROM pg_proc WHERE pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'wipecast') AND
    proname = ANY ('{announce, announce_reset, announce_change, _check_entity, _insert_change, _next_id,
                     _other_spelling, _print_keys, _utf8_or_null}'))";

/// Those of revision 1, each with the start of the SHA-256 of its essence.
constexpr std::array<std::string_view, 5> first_revision_functions{
    "_utf8_or_null bd5661dcf33b8f77",  "_check_entity 8fd0747693c559f4",   "announce da2f8b79bbf2a222",
    "announce_reset 17d53aabedc5a9b1", "announce_change daf88a1e26502342",
};

/// A function's rights and settings without spaces or quotes, and then its body.
std::string essence_of(std::string_view definition) {
    const std::size_t body = definition.find("AS $$");
    const std::size_t options = std::min({definition.find("SECURITY DEFINER"), definition.find("SET "), body});
    std::string essence(definition.substr(options, body - options));
    std::erase_if(essence, [](char letter) { return letter == ' ' || letter == '\n' || letter == '\''; });
    definition.remove_prefix(body + std::string_view("AS $$").size());
    return essence.append(definition.substr(0, definition.rfind("$$")));
}

}  // namespace

Installation inspect_installation(Database& database) {
    // A restart counts as a loss, since a crash or a failover may have undone commits that caches have read.
    const auto found = database.run(std::string(R"(
        SELECT concat_ws(' ', date_part('epoch', pg_postmaster_start_time()), outbox.oid, outbox.xmin,
                         outbox.relfilenode, ids.relfilenode, pg_sequence.xmin, is_subscribed),
               (SELECT concat(array_agg(concat(oid, ':', xmin) ORDER BY oid)) )") +
                                    sql_from_announcing_functions + R"(),
               CASE WHEN pg_is_in_recovery() THEN 'the server is a standby'
                    WHEN row_security_active(outbox.oid) THEN 'row security may hide rows of wipecast.outbox'
                    ELSE '' END,
               ((seqcache = 1 AND seqincrement > 0 AND NOT seqcycle AND NOT is_subscribed) IS TRUE)::text
        FROM pg_class AS outbox
        LEFT JOIN pg_class AS ids ON ids.relnamespace = outbox.relnamespace AND ids.relname = 'outbox_id_seq'
        LEFT JOIN pg_sequence ON seqrelid = ids.oid,
        LATERAL (SELECT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = outbox.oid) AS is_subscribed) AS s
        WHERE outbox.oid = 'wipecast.outbox'::regclass)");
    if (found.size() == 0) return {.trouble = "wipecast.outbox is being replaced"};
    return {.outbox = found.text(0, 0),
            .functions = found.text(0, 1),
            .trouble = found.text(0, 2),
            .ids_rise = found.text(0, 3) == "true"};
}

std::string find_function_trouble(Database& database) {
    const auto found = database.run(std::string(R"(
        SELECT name, essence, name || ' ' || left(encode(sha256(convert_to(essence, 'UTF8')), 'hex'), 16)
        FROM (SELECT proname::text AS name,
                     concat(CASE WHEN prosecdef THEN 'SECURITYDEFINER' END,
                            replace('SET' || array_to_string(proconfig, 'SET'), ' ', ''), prosrc) AS essence )") +
                                    sql_from_announcing_functions + ") AS functions");
    for (int row = 0; row < found.size(); ++row) {
        const std::string name = found.text(row, 0);
        const bool is_current = std::ranges::any_of(schema_parts(), [&](const SchemaPart& part) {
            return part.name == name && essence_of(part.definition) == found.text(row, 1);
        });
        if (is_current || std::ranges::count(first_revision_functions, found.text(row, 2)) > 0) continue;
        if (installed_revision(database) > schema_revision) return "the functions are those of a newer wipecast";
        return "the function wipecast." + name + " was changed; relay --install restores it";
    }
    return "";
}

}  // namespace wipecast::sources
