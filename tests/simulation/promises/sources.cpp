#include "tests/simulation/promises/sources.hpp"

#include <algorithm>

namespace wipecast::sim {

void Vouching::on_vouched(const std::string& source, EntityId entity, Time taken) {
    Time& latest = vouched_[{source, entity}];
    latest = std::max(latest, taken);
}

void Vouching::begin(const std::vector<std::string>& sources, Duration bound) {
    sources_ = sources;
    bound_ = bound;
}

void Vouching::check(const std::string& node, EntityId entity, Time fresh_until) const {
    for (const std::string& source : sources_) {
        const auto found = vouched_.find({source, entity});
        if (found != vouched_.end() && fresh_until <= found->second + bound_ && found->second >= synced_[entity])
            continue;
        throw Violation(promise::sources,
                        node + " is fresh for " + name_of(entity) + " until " + text_of(fresh_until) + ", but " +
                            source +
                            (found == vouched_.end() ? " never vouched for it"
                                                     : " last vouched for a mark of " + text_of(found->second)));
    }
}

}  // namespace wipecast::sim
