#include "node/delivery/registration.hpp"

#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

namespace wipecast::detail {
namespace {

std::shared_ptr<Registration> new_registration(Registration::Kind kind, std::vector<std::string> entities) {
    for (const std::string& entity : entities) check_entity(entity);
    std::ranges::sort(entities);
    entities.erase(std::unique(entities.begin(), entities.end()), entities.end());
    auto registration = std::make_shared<Registration>();
    registration->kind = kind;
    registration->entities = std::move(entities);
    return registration;
}

}  // namespace

std::shared_ptr<Registration> registration_for(Registration::Kind kind, const std::vector<std::string>& entities,
                                               EventHandler on_event, ResetHandler on_reset) {
    if (!on_event) throw InvalidInput("the event callback is empty");
    if (!on_reset) throw InvalidInput("the reset callback is empty; without it, missed events would go unnoticed");
    std::shared_ptr<Registration> registration = new_registration(kind, entities);
    registration->every = entities.empty();
    registration->on_event = std::move(on_event);
    registration->on_reset = std::move(on_reset);
    return registration;
}

std::shared_ptr<Registration> registration_for(Registration::Kind kind, std::vector<std::string> entities,
                                               std::shared_ptr<Listener> listener) {
    if (!listener) throw InvalidInput("the listener is null");
    std::erase_if(entities,
                  [](const std::string& entity) { return entity.find_first_not_of(" \t\r\n") == std::string::npos; });
    std::shared_ptr<Registration> registration = new_registration(kind, std::move(entities));
    registration->listener = std::move(listener);
    return registration;
}

}  // namespace wipecast::detail
