#include "lib/text/unheard.hpp"

#include <algorithm>
#include <set>

#include <wipecast/event.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

bool may_hear(const NodeStatus& node, const std::string& entity) {
    // Somebody who only looks at the whole cluster must not hide a slip.
    if (node.every_entity) return !node.observer || is_built_in(entity);
    const bool list_is_cut = node.entity_count > node.entities.size();
    return list_is_cut || is_built_in(entity) || std::ranges::binary_search(node.entities, entity);
}

}  // namespace

std::string unheard_warning(const std::string& entity, const Status& status) {
    if (std::ranges::any_of(status.nodes, [&](const NodeStatus& node) { return may_hear(node, entity); })) return {};
    std::set<std::string> known;
    for (const NodeStatus& node : status.nodes) known.insert(node.entities.begin(), node.entities.end());
    for (const std::string_view name : built_in::entities) known.emplace(name);
    known.erase(entity);
    const auto nearest = nearest_name(entity, {known.begin(), known.end()});
    return "nobody listens to " + quote(entity) + (nearest ? "; did you mean " + quote(*nearest) + "?" : "");
}

}  // namespace wipecast::detail
