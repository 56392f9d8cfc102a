#include "node/cache/waits.hpp"

#include <algorithm>

#include "node/cache/cache_core.hpp"

namespace wipecast::detail {

bool Waits::add(const Loading& parent, const Loading& awaited) {
    Verdicts verdicts;
    Edges added;
    for (const Loading* outer = &parent; outer != nullptr; outer = outer->parent.get()) {
        // We cannot see who waits for a load of another node.
        if (outer->waits != this) return false;
        verdicts[&outer->runner()] = true;
        added.emplace(&outer->runner(), &awaited);
    }
    const std::lock_guard lock(mutex_);
    if (is_stuck(awaited, verdicts)) return false;
    edges_.merge(added);
    return true;
}

void Waits::remove(const Loading& parent, const Loading& awaited) noexcept {
    const std::lock_guard lock(mutex_);
    for (const Loading* outer = &parent; outer != nullptr; outer = outer->parent.get()) {
        edges_.erase(edges_.find({&outer->runner(), &awaited}));
    }
}

bool Waits::is_stuck(const Loading& awaited, Verdicts& verdicts) const {
    const Loading& runner = awaited.runner();
    if (runner.sealed()) return false;
    if (!runner.needs_place) return loader_is_stuck(&runner, verdicts);
    const Places& places = runner.cache->places();
    const auto stuck = std::ranges::count_if(places.ahead_of(runner),
                                             [&](const Loading* holder) { return loader_is_stuck(holder, verdicts); });
    return std::cmp_greater_equal(stuck, places.limit());
}

bool Waits::loader_is_stuck(const Loading* runner, Verdicts& verdicts) const {
    const auto [verdict, is_new] = verdicts.emplace(runner, true);
    if (!is_new) return verdict->second;
    for (auto edge = edges_.lower_bound({runner, nullptr}); edge != edges_.end() && edge->first == runner; ++edge) {
        if (is_stuck(*edge->second, verdicts)) return true;
    }
    verdict->second = false;
    return false;
}

}  // namespace wipecast::detail
