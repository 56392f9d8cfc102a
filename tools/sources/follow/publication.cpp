#include "tools/sources/follow/publication.hpp"

namespace wipecast::sources {
namespace {

/// Names the table by its number, and undoes the change unless `condition` holds of it once it is locked.
std::string script_for_table(const std::string& change, const SurveyedTable& table, const std::string& condition) {
    const std::string oid = std::to_string(table.oid) + "::oid";
    return "DO $$ BEGIN EXECUTE '" + change + "' || " + oid + "::regclass; IF NOT EXISTS (SELECT FROM pg_class c " +
           "WHERE c.oid = " + oid + " AND " + condition + ") THEN RAISE 'the table changed meanwhile'; END IF; END $$";
}

}  // namespace

std::vector<Repair> plan_repairs(const Survey& survey, const std::string& publication, int major_version) {
    const bool is_whole = survey.publication == Survey::Publication::whole;
    const std::string not_our_publication =
        survey.publication == Survey::Publication::missing || survey.may_alter_publication
            ? ""
            : "the user must own the publication " + publication;
    const std::string breaks_writes = sql_for_breaks_writes(major_version);
    std::vector<Repair> repairs;
    if (is_whole) {
        const std::string change = "ALTER PUBLICATION " + publication + " DROP TABLE ONLY ";
        for (const SurveyedTable& table : survey.to_withdraw) {
            repairs.push_back(
                {change + table.name, script_for_table(change, table, breaks_writes), not_our_publication, true});
        }
    } else {
        // Mending its options in place could make writes fail on a table that somebody has added.
        const std::string statement =
            (survey.publication == Survey::Publication::altered ? "DROP PUBLICATION " + publication + "; " : "") +
            "CREATE PUBLICATION " + publication;
        repairs.push_back(
            {statement, statement,
             survey.may_create_publication ? not_our_publication : "the user needs CREATE on the database"});
    }
    const std::string change = "ALTER PUBLICATION " + publication + " ADD TABLE ONLY ";
    for (const SurveyedTable& table : survey.to_publish) {
        repairs.push_back({change + table.name, script_for_table(change, table, "NOT " + breaks_writes),
                           table.is_ours ? not_our_publication : "the user must own " + table.name});
    }
    return repairs;
}

bool make_repair(Server& server, const Repair& repair, std::chrono::milliseconds lock_timeout) {
    try {
        server.connection().script("SET LOCAL lock_timeout = " + std::to_string(lock_timeout.count()) + "; " +
                                   repair.script);
        return true;
    } catch (const detail::postgres::Error& error) {
        // A duplicate object, a duplicate row of the catalog, and an object that has gone.
        if (error.sqlstate() == "42710" || error.sqlstate() == "23505" || error.sqlstate() == "42704") return false;
        throw;
    }
}

}  // namespace wipecast::sources
