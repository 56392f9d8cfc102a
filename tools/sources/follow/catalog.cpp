#include "tools/sources/follow/catalog.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include <boost/algorithm/hex.hpp>

#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"
#include "tools/sources/outbox/schema_parts.hpp"

namespace wipecast::sources {
namespace {

using detail::postgres::Rows;
using detail::postgres::Value;

/// The numbers of the columns in the replica identity of `c`, or NULL if it has none.
constexpr const char* identity_columns_sql = R"(
    CASE c.relreplident WHEN 'f' THEN ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped)
    ELSE (SELECT (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index
          WHERE indrelid = c.oid AND indisvalid AND indimmediate AND
                CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END LIMIT 1) END)";

/// Whether another transaction has replaced or deleted this row of the catalog. The log obeys it from its commit, which
/// can be long before we see that. xmax has only the lower half of the transaction's id.
std::string sql_for_is_changing(const std::string& row) {
    const std::string next = "pg_snapshot_xmax(pg_current_snapshot())::text::bigint";
    return "CASE WHEN " + row + ".xmax = '0' THEN false ELSE coalesce(pg_xact_status((" + next + " + ((" + row +
           ".xmax::text::bigint - " + next + " + 2147483648) & 4294967295) - 2147483648)::text::xid8) <> 'aborted', " +
           "false) END";
}

std::string sql_for_publication(int major_version) {
    const std::string filters_rows_or_columns = major_version < 15 ? "false" : R"(
        EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND (prqual IS NOT NULL OR prattrs IS NOT NULL)))";
    return R"(
        SELECT has_database_privilege(current_database(), 'CREATE'), p.oid || '/' || p.xmin,
               pg_has_role(pubowner, 'USAGE'),
               pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT (pubviaroot OR puballtables OR )" +
           filters_rows_or_columns + "), " + sql_for_is_changing("p") + R"(, c.oid::bigint, c.oid::regclass::text
        FROM (SELECT) AS one LEFT JOIN pg_publication p ON pubname = $1::name
        LEFT JOIN (pg_publication_rel JOIN pg_class c ON c.oid = prrelid)
            ON prpubid = p.oid AND relkind = 'r' AND )" +
           sql_for_breaks_writes(major_version);
}

/// A row for each followed table, partition and heir. A partition is published if it or a table above it is listed.
std::string sql_for_members(int major_version) {
    return R"(
        WITH RECURSIVE family (root, key_column, member, link) AS (
            SELECT root, convert_from(key_column, 'UTF8'), c.oid, '0'::xid
            FROM unnest($2, $3, $4) WITH ORDINALITY AS wanted (schema_name, table_name, key_column, root)
            JOIN pg_namespace n ON nspname = convert_from(schema_name, 'UTF8')::name
            JOIN pg_class c ON relnamespace = n.oid AND relname = convert_from(table_name, 'UTF8')::name
            UNION
            SELECT root, key_column, inhrelid, i.xmin FROM family JOIN pg_inherits i ON inhparent = member)
        SELECT root - 1, c.oid::bigint, c.oid::regclass::text,
               CASE WHEN c.oid < 16384 THEN 'system' ELSE relkind::text END, relpersistence = 'p',
               pg_has_role(relowner, 'USAGE'), quote_ident(key_column),
               (SELECT typoutput::text FROM pg_type WHERE oid = a.atttypid), coalesce(a.attgenerated <> '', false),
               a.attnum = ANY (identity.columns), identity.columns IS NOT NULL, )" +
           sql_for_breaks_writes(major_version) + R"(, listed.rows, coalesce(listed.is_changing, false),
               md5(concat_ws(' ', c.xmin, relfilenode, link, listed.rows,
                             ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum)))
        FROM family JOIN pg_class c ON c.oid = member
        LEFT JOIN pg_attribute a ON attrelid = c.oid AND attname = key_column::name AND attnum > 0 AND NOT attisdropped,
        LATERAL (SELECT )" +
           identity_columns_sql + R"( OFFSET 0) AS identity (columns),
        LATERAL (SELECT string_agg(r.oid::text, ',' ORDER BY r.oid), bool_or()" +
           sql_for_is_changing("r") + R"() FROM pg_publication_rel r
                 WHERE prpubid = (SELECT oid FROM pg_publication WHERE pubname = $1::name) AND
                       prrelid = ANY (c.oid || ARRAY(SELECT pg_partition_ancestors(c.oid)::oid))
                ) AS listed (rows, is_changing)
        WHERE relpersistence <> 't' ORDER BY 1, 2)";
}

/// One row of sql_for_members.
struct FamilyMember {
    FamilyMember(const Rows& rows, int row)
        : root(rows.number(row, 0)),
          table{static_cast<pgoutput::Oid>(rows.number(row, 1)), printable(rows.text(row, 2)), rows.flag(row, 5)},
          kind(rows.text(row, 3)),
          is_logged(rows.flag(row, 4)),
          key(printable(rows.text(row, 6))),
          key_printer(rows.is_null(row, 7) ? "" : rows.text(row, 7)),
          is_key_generated(rows.flag(row, 8)),
          is_key_in_identity(!rows.is_null(row, 9) && rows.flag(row, 9)),
          has_identity(rows.flag(row, 10)),
          breaks_writes(rows.flag(row, 11)),
          listings(rows.is_null(row, 12) ? "" : rows.text(row, 12)),
          is_listing_changing(rows.flag(row, 13)),
          fingerprint(std::to_string(table.oid) + ':' + rows.text(row, 14)) {}

    [[nodiscard]] bool has_rows() const { return kind == "r"; }

    [[nodiscard]] KeyType key_type() const {
        if (key_printer == "bpcharout") return KeyType::padded;
        if (key_printer == "boolout") return KeyType::boolean;
        return key_printer == "inet_out" ? KeyType::inet : KeyType::other;
    }

    [[nodiscard]] std::string problem() const {
        const std::string& name = table.name;
        const std::string alter = "run `ALTER TABLE " + name;
        if (kind == "v" || kind == "m")
            return name + " is a view, which is not in the log; follow the tables that it reads";
        if (kind == "f") return name + " is a foreign table, which is not in the log; follow it on its own server";
        if (kind != "r" && kind != "p") return name + " is not a table that can be published; name an ordinary one";
        if (key_printer.empty()) return name + " has no column " + key + "; give its exact name, without quotes";
        if (!has_rows()) return {};
        if (!is_logged) return name + " is unlogged; " + alter + " SET LOGGED`, or use wipecast relay";
        if (is_key_generated) {
            return key + " of " + name +
                   " is a generated column, which is not in the log; follow a plain column, or use wipecast relay";
        }
        if (!has_identity) {
            return name +
                   " has no replica identity, so its UPDATE and DELETE would fail once it is published; give it " +
                   "a primary key that is not deferrable, or " + alter + " REPLICA IDENTITY FULL`";
        }
        const std::string use_index = alter + " REPLICA IDENTITY USING INDEX` with a unique index that has " + key;
        if (breaks_writes) {
            return "the replica identity of " + name + " has a generated column, so its UPDATE and DELETE would fail " +
                   "once it is published; " + use_index + " and no generated column";
        }
        if (is_key_in_identity) return {};
        return "the replica identity of " + name + " lacks " + key + ", so the log has no old keys; " + alter +
               " REPLICA IDENTITY FULL`, or " + use_index;
    }

    std::size_t root;
    SurveyedTable table;
    std::string kind;
    bool is_logged;
    std::string key;          ///< As in SQL.
    std::string key_printer;  ///< The output function of its type, which a domain shares. Empty if it is missing.
    bool is_key_generated;
    bool is_key_in_identity;
    bool has_identity;
    bool breaks_writes;
    std::string listings;  ///< Its rows in pg_publication_rel.
    bool is_listing_changing;
    std::string fingerprint;
};

template <typename Item>
void add_once(std::vector<Item>& items, Item item) {
    if (std::ranges::find(items, item) == items.end()) items.push_back(std::move(item));
}

/// The query inside one of the outbox's functions, which need not be installed.
std::string body_of_outbox_function(std::string_view name) {
    const auto parts = schema_parts();
    const std::string_view definition =
        std::ranges::find_if(parts, [&](const SchemaPart& part) { return part.name == name; })->definition;
    const std::size_t start = definition.find("$$") + 2;
    return std::string(definition.substr(start, definition.rfind("$$") - start));
}

}  // namespace

std::string sql_for_breaks_writes(int major_version) {
    const std::string has_generated =
        "EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '' AND attnum = ANY (numbers))";
    return "(SELECT numbers IS NULL OR " + (major_version >= 18 ? has_generated : "false") + " FROM (SELECT " +
           identity_columns_sql + ") AS replica_identity (numbers))";
}

Catalog::Catalog(Server& server, const FollowSettings& settings)
    : server_(&server), publication_(publication_name(settings.source)) {
    for (const FollowedTable& table : settings.tables) {
        add_once(entities_, table.entity);
        const auto entity = std::ranges::find(entities_, table.entity) - entities_.begin();
        roots_.push_back({.given = table, .entity = static_cast<EntityIndex>(entity)});
    }
}

std::vector<std::string> Catalog::find_tables() {
    std::vector<std::string> problems;
    for (Root& root : roots_) {
        const std::string given = detail::quote(root.given.table);
        try {
            // Only the look-up runs under the user's search path. In hex, the name needs no quoting.
            const Rows found = server_->connection().script(
                "SET LOCAL search_path TO DEFAULT; SELECT pg_catalog.set_config('wipecast.found', "
                "pg_catalog.to_regclass("
                "pg_catalog.convert_from(pg_catalog.decode('" +
                boost::algorithm::hex(root.given.table) +
                R"(', 'hex'), 'UTF8'))::pg_catalog.oid::pg_catalog.text, true);
                SET LOCAL search_path = pg_catalog, pg_temp;
                SELECT nspname::text, relname::text, c.oid::regclass::text
                FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                WHERE c.oid = nullif(current_setting('wipecast.found'), '')::oid)");
            if (found.size() == 0) {
                add_once(problems, "there is no table " + given +
                                       "; name it as in SQL, with its schema if that is not on the search path");
                continue;
            }
            root.schema = found.text(0, 0);
            root.name = found.text(0, 1);
            root.qualified = found.text(0, 2);
        } catch (const detail::postgres::Error& error) {
            if (!error.sqlstate().starts_with("42") && error.sqlstate() != "0A000") throw;
            problems.push_back("cannot look up the table " + given + ": " + error.what());
        }
    }
    return problems;
}

Survey Catalog::survey() {
    Survey survey;
    survey.entities.resize(entities_.size());
    survey_tables(survey, survey_publication(survey));
    return survey;
}

std::string Catalog::survey_publication(Survey& survey) {
    const Rows rows =
        server_->connection().query(sql_for_publication(server_->major_version()), {Value::text(publication_)});
    survey.may_create_publication = rows.flag(0, 0);
    if (rows.is_null(0, 1)) return "there is no publication " + publication_;
    survey.publishing.insert(rows.text(0, 1));
    for (EntitySurvey& entity : survey.entities) entity.fingerprint = rows.text(0, 1);
    survey.may_alter_publication = rows.flag(0, 2);
    for (int row = 0; row < rows.size() && !rows.is_null(row, 5); ++row) {
        survey.to_withdraw.push_back({static_cast<pgoutput::Oid>(rows.number(row, 5)), printable(rows.text(row, 6))});
    }
    survey.publication = rows.flag(0, 3) ? Survey::Publication::whole : Survey::Publication::altered;
    if (survey.publication == Survey::Publication::altered) {
        return "the publication " + publication_ + " must list its tables, with no filter and the default options";
    }
    return rows.flag(0, 4) ? "another transaction is changing the publication " + publication_ : "";
}

void Catalog::survey_tables(Survey& survey, const std::string& publication_trouble) {
    std::vector<Value> values{Value::text(publication_), Value::byte_strings(), Value::byte_strings(),
                              Value::byte_strings()};
    for (const Root& root : roots_) {
        values[1].add(root.schema);
        values[2].add(root.name);
        values[3].add(root.given.column);
    }
    const Rows rows = server_->connection().query(sql_for_members(server_->major_version()), values);

    for (EntitySurvey& entity : survey.entities) entity.unpublished = publication_trouble;
    std::vector<bool> is_found(roots_.size());
    std::set<pgoutput::Oid> unlisted;
    for (int row = 0; row < rows.size(); ++row) {
        const FamilyMember member(rows, row);
        const Root& root = roots_.at(member.root);
        is_found[member.root] = true;
        EntitySurvey& entity = survey.entities[root.entity];
        entity.fingerprint += ' ' + member.fingerprint;
        const std::string problem = member.problem();
        if (!problem.empty()) entity.problems.push_back(problem);
        if (!member.has_rows()) continue;

        add_once(survey.routes[member.table.oid], Route{root.entity, root.given.column, member.key_type()});
        if (!member.listings.empty()) survey.publishing.insert(member.listings);
        const bool is_listed = !member.listings.empty() && survey.publication == Survey::Publication::whole;
        if (!is_listed && problem.empty() && unlisted.insert(member.table.oid).second) {
            survey.to_publish.push_back(member.table);
        }
        if (entity.unpublished.empty() && (!is_listed || member.is_listing_changing)) {
            entity.unpublished =
                member.table.name + (is_listed ? " is leaving" : " is not in") + " the publication " + publication_;
        }
    }
    for (std::size_t index = 0; index < roots_.size(); ++index) {
        if (is_found[index]) continue;
        const Root& root = roots_[index];
        survey.entities[root.entity].problems.push_back("there is no table " + printable(root.qualified) + " any more");
    }
}

std::vector<std::string> Catalog::spelling_warnings() {
    const std::string sql = "SELECT (" + body_of_outbox_function("_loose_equality") +
                            ") FROM (SELECT to_regclass($1), $2) AS given (relation, key_column)";
    std::vector<std::string> warnings;
    for (const Root& root : roots_) {
        const Rows cause =
            server_->connection().query(sql, {Value::text(root.qualified), Value::text(root.given.column)});
        if (cause.is_null(0, 0)) continue;
        add_once(warnings, "equal keys in " + detail::quote(root.given.column) + " of " + printable(root.qualified) +
                               " can have several spellings, because of " + printable(cause.text(0, 0)) +
                               "; only the stored spelling is announced, so cache under that");
    }
    return warnings;
}

}  // namespace wipecast::sources
