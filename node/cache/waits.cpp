#include "node/cache/waits.hpp"

#include <algorithm>

namespace wipecast::detail {

bool Waits::could_end(Wait wait) const {
    std::set<std::thread::id> stuck{std::this_thread::get_id()};
    return could_end(wait, stuck);
}

bool Waits::could_end(Wait wait, std::set<std::thread::id>& stuck) const {
    const auto could_finish = [&](const Loading* loading) {
        const auto runner = runners_.find(loading);
        if (runner == runners_.end()) return true;
        if (!stuck.insert(runner->second).second) return false;
        const auto next = waits_.find(runner->second);
        return next == waits_.end() || could_end(next->second, stuck);
    };
    if (wait.loading != nullptr) return could_finish(wait.loading);
    return wait.cache->has_room() ||
           std::ranges::any_of(wait.cache->running(), [&](const auto& load) { return could_finish(load.second); });
}

}  // namespace wipecast::detail
