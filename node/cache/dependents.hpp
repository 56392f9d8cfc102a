#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/containers/pool.hpp"
#include "node/cache/hashes.hpp"

namespace wipecast::detail {

/// Which entries depend on each pair, and the reverse. A pair with its dependents is a *tag*. An entry is known here by
/// its first link.
class Dependents {
    struct Tag {
        PairHash hash = 0;
        Slot chain = no_slot;
        Slot first_link = no_slot;
        std::uint32_t count = 0;
        bool doomed = false;
    };
    struct Link {
        Slot tag = no_slot;
        Slot entry = no_slot;
        Slot previous = no_slot;  ///< Of the same tag, as is `next`.
        Slot next = no_slot;
        Slot chain = no_slot;  ///< The entry's next link.
    };

public:
    /// The most that one more dependency takes.
    static constexpr std::size_t bytes_each = sizeof(Tag) + sizeof(Link) + 2 * sizeof(Slot);

    void reserve(std::size_t pairs);
    /// Returns the entry's first link. `pairs` has no repeats, and was reserved for.
    Slot link(Slot entry, std::span<const PairHash> pairs) noexcept;
    void unlink(Slot first_link) noexcept;
    void add_pairs_of(Slot first_link, std::vector<PairHash>& pairs) const;

    [[nodiscard]] std::size_t bytes_used() const { return bytes_of(tags_.taken(), links_.taken()); }
    [[nodiscard]] std::size_t bytes_reserved() const { return bytes_of(tags_.capacity(), links_.capacity()); }

    [[nodiscard]] Slot tag_of(PairHash pair) const { return tags_.find(pair); }
    [[nodiscard]] std::size_t count(Slot tag) const { return tags_[tag].count; }
    [[nodiscard]] Slot any_entry(Slot tag) const { return links_[tags_[tag].first_link].entry; }

    /// Invalidates a tag at a stroke. Its entries stay until someone drops each `next_doomed`.
    void doom(Slot tag) noexcept;
    /// An entry counts once for each of its doomed tags.
    [[nodiscard]] std::size_t doomed() const { return doomed_links_; }
    [[nodiscard]] bool is_doomed(Slot first_link) const;
    /// An entry of a doomed tag, or no_slot.
    [[nodiscard]] Slot next_doomed() noexcept;

private:
    static std::size_t bytes_of(std::size_t tags, std::size_t links) {
        return tags * sizeof(Tag) + links * sizeof(Link);
    }

    HashedPool<Tag> tags_;
    Pool<Link> links_;
    Slot doomed_tags_ = no_slot;  ///< Not listed, so a new dependent of the same pair makes a new tag.
    std::size_t doomed_links_ = 0;
};

}  // namespace wipecast::detail
