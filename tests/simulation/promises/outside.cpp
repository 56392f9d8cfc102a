#include "tests/simulation/promises/outside.hpp"

namespace wipecast::sim {

void OutsideCache::note(const Drop& drop, Work work) {
    for (EntityId held = user; held < entity_count; ++held) {
        if (!drop.held[held]) continue;
        std::vector<Work>& events = work_[held][drop.entity];
        events.resize(std::max(events.size(), drop.end));
        for (std::size_t index = drop.first; index < drop.end; ++index) events[index] = std::max(events[index], work);
    }
}

OutsideCache::Work OutsideCache::work_of(EntityId held, EntityId entity, std::size_t index) const {
    const std::vector<Work>& events = work_[held][entity];
    return index < events.size() ? events[index] : Work::none;
}

bool OutsideCache::has_applied(EntityId entity, std::size_t index) const {
    for (EntityId held = user; held < entity_count; ++held) {
        if ((held == entity || built_ins[entity]) && work_of(held, entity, index) != Work::none) return true;
    }
    return false;
}

void OutsideCache::check(const Ledger& ledger, EntitySet held, Work work,
                         const std::function<bool(const Ledger::Entry&)>& due, const std::string& claim) const {
    for (EntityId part = user; part < entity_count; ++part) {
        for (EntityId entity = 0; held[part] && entity < entity_count; ++entity) {
            if (entity != part && !built_ins[entity]) continue;
            const std::vector<Ledger::Entry>& events = ledger.events(entity);
            for (std::size_t index = 0; index < events.size(); ++index) {
                if (work_of(part, entity, index) >= work || !due(events[index])) continue;
                throw Violation(promise::outside, claim + ", but its cache of " + name_of(part) + " has not " +
                                                      (work == Work::applied ? "had " : "finished with ") +
                                                      ledger.label(entity, index));
            }
        }
    }
}

void check_others_went_first(const Ledger& ledger, const SafeCount& safe, const std::string& node, EntityId entity,
                             std::size_t count) {
    if (const std::size_t lacking = safe(entity); lacking < count) {
        throw Violation(promise::outside, node + " is given " + ledger.label(entity, lacking) +
                                              " or a reset for it, while another node is fresh without it");
    }
}

}  // namespace wipecast::sim
