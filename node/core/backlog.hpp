#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "lib/src/block.hpp"
#include "lib/src/string_map.hpp"
#include "node/core/fate.hpp"

namespace wipecast::detail {

/// How much a part of the outbox holds.
struct Volume {
    std::size_t events = 0;
    std::size_t bytes = 0;
};

/// Events of one entity that will travel as one chunk.
struct Draft {
    std::string entity{};
    std::string block{};
    std::uint32_t count = 0;
    std::size_t collapsed = 0;  ///< Announcements that a reset in it stands for, beyond `count`.
    std::shared_ptr<Fate> fate{};

    [[nodiscard]] std::size_t overhead() const { return entity.size() + sizeof(Draft) + sizeof(Fate); }
    [[nodiscard]] std::size_t weight() const { return block.size() + overhead(); }
};

/// The announcements that have never been sent, and so have no id and may still be collapsed.
class Backlog {
public:
    explicit Backlog(std::shared_ptr<Board> board) : board_(std::move(board)) {}

    /// The key has been checked. Throws InvalidInput for a bad entity.
    Claim add(std::string_view entity, PackedEvent event) {
        if (last_ == nullptr || last_->entity != entity) last_ = &draft_of(entity);
        const std::size_t bytes = packed_header_bytes + event.key.size();
        if (last_->block.size() + bytes > max_block_bytes) start_next(*last_);
        pack_event(last_->block, event);
        ++volume_.events;
        volume_.bytes += bytes;
        return {last_->fate, last_->count++};
    }

    /// Makes the part-filled drafts ready to send.
    void seal_all();
    /// Replaces the events of each entity by one reset; or, with `into_all`, everything by a reset of `all`.
    void collapse(bool into_all);
    /// The oldest sealed draft. There must be one.
    Draft take();

    [[nodiscard]] bool has_open() const { return !open_.empty(); }
    [[nodiscard]] std::size_t sealed() const { return sealed_.size(); }
    [[nodiscard]] const Volume& volume() const { return volume_; }
    [[nodiscard]] std::size_t announcements() const { return volume_.events + collapsed_; }

private:
    Draft& draft_of(std::string_view entity);
    Draft new_draft(std::string_view entity);
    void start_next(Draft& full);

    std::shared_ptr<Board> board_;
    std::deque<Draft> sealed_;
    std::deque<Draft> open_;  ///< At most one for each entity, and newer than its sealed ones.
    StringMap<Draft*> open_by_entity_;
    Draft* last_ = nullptr;  ///< Spares a run of one entity's events the look-up.
    Volume volume_;
    std::size_t collapsed_ = 0;
};

}  // namespace wipecast::detail
