#include "node/cache/dependents.hpp"

#include <utility>

namespace wipecast::detail {

void Dependents::reserve(std::size_t pairs) {
    tags_.reserve(pairs);
    links_.reserve(pairs);
}

Slot Dependents::link(Slot entry, std::span<const PairHash> pairs) noexcept {
    Slot first_link = no_slot;
    for (const PairHash pair : pairs) {
        Slot tag = tags_.find(pair);
        if (tag == no_slot) {
            tag = tags_.take();
            tags_[tag] = {.hash = pair};
            tags_.list(tag);
        }
        const Slot link = links_.take();
        const Slot next = std::exchange(tags_[tag].first_link, link);
        links_[link] = {.tag = tag, .entry = entry, .next = next, .chain = std::exchange(first_link, link)};
        if (next != no_slot) links_[next].previous = link;
        ++tags_[tag].count;
    }
    return first_link;
}

void Dependents::unlink(Slot first_link) noexcept {
    for (Slot slot = first_link; slot != no_slot;) {
        const Link link = links_[slot];
        Tag& tag = tags_[link.tag];
        (link.previous == no_slot ? tag.first_link : links_[link.previous].next) = link.next;
        if (link.next != no_slot) links_[link.next].previous = link.previous;
        --tag.count;
        if (tag.doomed) {
            --doomed_links_;
        } else if (tag.count == 0) {
            tags_.unlist(link.tag);
            tags_.give_back(link.tag);
        }
        links_.give_back(std::exchange(slot, link.chain));
    }
}

void Dependents::add_pairs_of(Slot first_link, std::vector<PairHash>& pairs) const {
    for (Slot link = first_link; link != no_slot; link = links_[link].chain) {
        pairs.push_back(tags_[links_[link].tag].hash);
    }
}

void Dependents::doom(Slot tag) noexcept {
    tags_.unlist(tag);
    tags_[tag].doomed = true;
    tags_[tag].chain = std::exchange(doomed_tags_, tag);
    doomed_links_ += tags_[tag].count;
}

bool Dependents::is_doomed(Slot first_link) const {
    for (Slot link = first_link; link != no_slot; link = links_[link].chain) {
        if (tags_[links_[link].tag].doomed) return true;
    }
    return false;
}

Slot Dependents::next_doomed() noexcept {
    while (doomed_tags_ != no_slot && count(doomed_tags_) == 0) {
        tags_.give_back(std::exchange(doomed_tags_, tags_[doomed_tags_].chain));
    }
    return doomed_tags_ == no_slot ? no_slot : any_entry(doomed_tags_);
}

}  // namespace wipecast::detail
