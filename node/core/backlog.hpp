#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/containers/quick_hash.hpp"
#include "lib/containers/string_map.hpp"
#include "lib/wire/block.hpp"
#include "node/core/chunk_outcome.hpp"

namespace wipecast::detail {

/// How much a part of the outbox holds.
struct Volume {
    std::size_t events = 0;
    std::size_t bytes = 0;
};

/// Events of one entity that will travel as one chunk.
struct Draft {
    std::string entity{};
    BlockWriter block{};
    std::uint32_t count = 0;
    std::size_t collapsed = 0;  ///< Announcements that a reset in it stands for, beyond `count`.
    std::shared_ptr<ChunkOutcome> outcome{};

    [[nodiscard]] std::size_t overhead() const { return entity.size() + sizeof(Draft) + sizeof(ChunkOutcome); }
    [[nodiscard]] std::size_t weight() const { return block.view().size() + overhead(); }
};

/// The announcements that have never been sent, and so have no id and may still be collapsed.
/// A member that throws std::bad_alloc has lost nothing, and has added no event.
class Backlog {
public:
    explicit Backlog(OutcomeFactory new_outcome) : new_outcome_(std::move(new_outcome)) {}

    /// The key has been checked. Throws InvalidInput for a bad entity.
    [[gnu::always_inline]] Claim add(std::string_view entity, PackedEvent event) {
        Draft*& recent = recent_[quick_hash(entity) % recent_.size()];
        if (recent == nullptr || recent->entity != entity) recent = &draft_of(entity);
        Draft& draft = *recent;
        if (!draft.block.has_room_for(event.key)) start_next(draft);
        volume_.bytes += draft.block.add(event.code, event.key);
        ++volume_.events;
        return {draft.outcome, draft.count++};
    }

    /// Makes the part-filled drafts ready to send.
    void seal_all();
    /// Replaces the events of each entity by one reset; or, with `into_all`, everything by a reset of `all`.
    void collapse(bool into_all);
    /// The oldest sealed draft. There must be one.
    Draft take();
    /// Gives the outcome of each draft to `end`, and forgets them all. It needs no memory.
    template <typename End>
    void drain(const End& end) {
        for (const Draft& draft : sealed_) end(*draft.outcome);
        for (const Draft& draft : open_) end(*draft.outcome);
        sealed_.clear();
        open_.clear();
        open_by_entity_.clear();
        recent_ = {};
        volume_ = {};
        collapsed_ = 0;
    }

    void add_outcomes_to(std::vector<std::shared_ptr<const ChunkOutcome>>& outcomes) const {
        for (const Draft& draft : sealed_) outcomes.push_back(draft.outcome);
        for (const Draft& draft : open_) outcomes.push_back(draft.outcome);
    }

    [[nodiscard]] bool has_open() const { return !open_.empty(); }
    [[nodiscard]] std::size_t sealed() const { return sealed_.size(); }
    [[nodiscard]] const Volume& volume() const { return volume_; }
    [[nodiscard]] std::size_t announcements() const { return volume_.events + collapsed_; }

private:
    Draft& draft_of(std::string_view entity);
    [[nodiscard]] Draft new_draft(std::string_view entity) const;
    void start_next(Draft& full);

    OutcomeFactory new_outcome_;
    std::deque<Draft> sealed_;
    std::deque<Draft> open_;  ///< At most one for each entity, and newer than its sealed ones.
    StringMap<Draft*> open_by_entity_;
    std::array<Draft*, 512> recent_{};  ///< Open drafts by hash, which spares most events the slower look-up.
    Volume volume_;
    std::size_t collapsed_ = 0;
};

}  // namespace wipecast::detail
