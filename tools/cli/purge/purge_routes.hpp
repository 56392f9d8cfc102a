#pragma once

#include <string>
#include <vector>

#include <wipecast/event.hpp>

#include "tools/cli/purge/purge.hpp"
#include "tools/cli/purge/request_template.hpp"

namespace wipecast::cli {

/// Says which requests each event and reset calls for.
class PurgeRoutes {
public:
    /// `request`, `reset_request` and `headers` are the values of the flags of those names.
    /// Errors: InvalidInput, also for an entity that the requests cannot carry.
    PurgeRoutes(std::vector<std::string> entities, const std::string& request, const std::string& reset_request,
                const std::vector<std::string>& headers);

    [[nodiscard]] const std::vector<std::string>& entities() const { return entities_; }
    [[nodiscard]] const RequestTemplate& for_keys() const { return for_keys_; }
    [[nodiscard]] const RequestTemplate& for_resets() const { return for_resets_; }

    /// For an event of one of our entities. If its key cannot be sent safely, this is the entity's reset.
    [[nodiscard]] Purge of(const Event& event) const;
    /// The reset of one of our entities; for a built-in one, those of them all.
    [[nodiscard]] std::vector<Purge> resets_of(const std::string& entity) const;

private:
    [[nodiscard]] HttpRequest reset_request(const std::string& entity) const;

    std::vector<std::string> entities_;
    RequestTemplate for_keys_;
    RequestTemplate for_resets_;
};

}  // namespace wipecast::cli
