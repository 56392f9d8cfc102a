#include "lib/wire/guard_checks.hpp"

#include <set>

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"
#include "lib/wire/messages.hpp"

namespace wipecast::detail {
namespace {

constexpr std::size_t max_guards = 64;

void check_count(const std::string& whose, std::size_t entities) {
    if (entities > 0 && entities <= max_entities_per_source) return;
    throw InvalidInput(whose + " has " + std::to_string(entities) + " entities, and needs 1 to " +
                           std::to_string(max_entities_per_source),
                       entities == 0 ? Code::invalid_input : Code::over_limit);
}

}  // namespace

void check_source_name(std::string_view name) {
    try {
        check_entity(name);
    } catch (const InvalidInput& error) {
        throw InvalidInput(std::string("a source is named like an entity: ") + error.what(), error.code());
    }
}

void check_guardable(std::string_view entity) {
    check_entity(entity);
    if (is_built_in(entity)) throw InvalidInput(quote(entity) + " is a built-in entity, which cannot be guarded");
}

void check_guard(const Guard& guard) {
    check_source_name(guard.source);
    const std::string whose = "the guard of " + quote(guard.source);
    check_count(whose, guard.entities.size());
    for (const std::string& entity : guard.entities) check_guardable(entity);
    if (guard.max_lag < Millis(20) || guard.max_lag > std::chrono::hours(24)) {
        throw InvalidInput("max-lag of " + whose + " must be from 20ms to 24h");
    }
}

void check_guards(std::span<const Guard> guards) {
    if (guards.size() > max_guards)
        throw InvalidInput("the limit is " + std::to_string(max_guards) + " guards", Code::over_limit);
    std::set<std::string_view> sources;
    for (const Guard& guard : guards) {
        check_guard(guard);
        if (sources.insert(guard.source).second) continue;
        throw InvalidInput("source " + quote(guard.source) + " has two guards; list all its entities in one");
    }
}

void check_sync(std::span<const std::string> entities) {
    check_count("the sync", entities.size());
    for (const std::string& entity : entities) check_entity(entity);
}

}  // namespace wipecast::detail
