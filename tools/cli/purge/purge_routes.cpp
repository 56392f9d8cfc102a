#include "tools/cli/purge/purge_routes.hpp"

#include <optional>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::cli {

PurgeRoutes::PurgeRoutes(std::vector<std::string> entities, const std::string& request,
                         const std::string& reset_request, const std::vector<std::string>& headers)
    : entities_(std::move(entities)),
      for_keys_(RequestTemplate::Use::keys, request, headers),
      for_resets_(RequestTemplate::Use::resets, reset_request, headers) {
    for (const std::string& entity : entities_) {
        check_entity(entity);
        if (is_built_in(entity)) {
            throw InvalidInput(detail::quote(entity) + " is built in, and is heard anyway; name your own entities");
        }
        // The key is one that any request can carry.
        const auto carries = [&](const char* key) { return for_keys_.fill({.entity = entity, .key = key}); };
        if (!for_resets_.fill({.entity = entity}) || (!carries("k") && !carries("/k"))) {
            throw InvalidInput("the entity " + detail::quote(entity) + " cannot stand safely for {entity}");
        }
    }
}

HttpRequest PurgeRoutes::reset_request(const std::string& entity) const {
    std::optional<HttpRequest> request = for_resets_.fill({.entity = entity});
    if (!request) throw Error("there is no request to reset " + detail::quote(entity));
    return std::move(*request);
}

Purge PurgeRoutes::of(const Event& event) const {
    HttpRequest reset = reset_request(event.entity);
    return {.request = for_keys_.fill(event).value_or(reset), .reset = std::move(reset)};
}

std::vector<Purge> PurgeRoutes::resets_of(const std::string& entity) const {
    std::vector<Purge> purges;
    for (const std::string& ours : entities_) {
        if (ours != entity && !is_built_in(entity)) continue;
        const HttpRequest reset = reset_request(ours);
        purges.push_back({.request = reset, .reset = reset});
    }
    return purges;
}

}  // namespace wipecast::cli
