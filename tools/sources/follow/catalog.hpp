#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "tools/sources/follow/server.hpp"
#include "tools/sources/follow/settings.hpp"
#include "tools/sources/follow/transactions.hpp"

namespace wipecast::sources {

struct SurveyedTable {
    pgoutput::Oid oid = 0;
    std::string name{};  ///< As in SQL, with its schema.
    bool is_ours = false;
};

struct EntitySurvey {
    /// Differs after anything that may have changed the entity's rows without a word in the log.
    std::string fingerprint{};
    /// Why its tables cannot be followed, each with the remedy.
    std::vector<std::string> problems{};
    /// Why the log lacks them although they could be, or nothing.
    std::string unpublished{};

    [[nodiscard]] const std::string& trouble() const { return problems.empty() ? unpublished : problems.front(); }
};

/// What the catalog says at one moment of the followed tables and their publication.
struct Survey {
    enum class Publication : std::uint8_t { missing, altered, whole };

    Publication publication = Publication::missing;
    bool may_create_publication = false;
    bool may_alter_publication = false;
    std::vector<SurveyedTable> to_publish{};
    /// Tables in the publication whose UPDATE and DELETE fail because of that, whether or not we follow them.
    std::vector<SurveyedTable> to_withdraw{};
    /// The catalog's rows that put our tables into the log. A stream can be trusted only with those older than its
    /// slot.
    std::set<std::string> publishing{};

    std::vector<EntitySurvey> entities{};  ///< By EntityIndex.
    Routes routes{};
};

/// SQL for whether publishing the table `c` of pg_class makes its UPDATE and DELETE fail.
[[nodiscard]] std::string sql_for_breaks_writes(int major_version);

/// Reads the catalog, and never changes it or locks a table for long. Errors: detail::postgres::Error.
class Catalog {
public:
    Catalog(Server& server, const FollowSettings& settings);

    /// Looks the tables up on the user's search path, and returns a problem for each that is not there. From then on a
    /// followed table is whichever has that schema and name.
    [[nodiscard]] std::vector<std::string> find_tables();
    [[nodiscard]] Survey survey();
    /// One for each key column in which equal keys can have several spellings.
    [[nodiscard]] std::vector<std::string> spelling_warnings();

    [[nodiscard]] const std::vector<std::string>& entities() const { return entities_; }
    [[nodiscard]] const std::string& publication() const { return publication_; }

private:
    struct Root {
        FollowedTable given{};
        EntityIndex entity = 0;
        std::string schema{};
        std::string name{};
        std::string qualified{};
    };

    /// Returns why no table is published, or nothing.
    [[nodiscard]] std::string survey_publication(Survey& survey);
    void survey_tables(Survey& survey, const std::string& publication_trouble);

    Server* server_;
    std::string publication_;
    std::vector<std::string> entities_;
    std::vector<Root> roots_;
};

}  // namespace wipecast::sources
