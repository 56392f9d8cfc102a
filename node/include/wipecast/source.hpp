#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <wipecast/broadcaster.hpp>

namespace wipecast {

/// The broker's token for its own present time. It means nothing to anyone else.
struct Mark {
    std::uint64_t run = 0;
    std::uint64_t number = 0;
};

/// Vouches to the broker that a database's commits have been announced, so that caches of guarded entities may serve.
/// Announce the commits through the same Broadcaster. Then, in a loop: take a mark, announce all that the database
/// showed by then, and vouch for the mark. While that loop stands still, those caches are bypassed.
///
/// Several processes may serve one source. If the broker has no guard for it, a diagnostic gives the lines to add.
/// Threads: every member is safe from any thread. It may outlive its Broadcaster, and then gets no marks.
class Source {
public:
    /// Does not wait. Errors: InvalidInput for a name that would not do for an entity; UsageError if the node has a
    /// source of this name; Unavailable if the process is out of descriptors.
    Source(Broadcaster& node, std::string_view name);
    ~Source();
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    Source(Source&&) = delete;
    Source& operator=(Source&&) = delete;

    /// Every commit of `entity` that becomes visible from now on will be announced. Earlier ones may have been missed,
    /// so the entity is reset, unless another process has vouched for them. Call it again after any gap.
    /// Errors: InvalidInput for a bad or built-in entity, or beyond 1,024 of them.
    void cover(std::string_view entity);
    /// Commits of `entity` may be missed from now on, so nothing is vouched for it until the next `cover`.
    /// The broker's status shows `reason`. Errors: as for `cover`.
    void suspend(std::string_view entity, std::string_view reason);

    /// The newest mark that has not been taken, which stands for the earlier ones too. Waits up to `timeout` for one.
    [[nodiscard]] std::optional<Mark> take_mark(std::chrono::milliseconds timeout = {});
    /// Polls as readable while there is a mark to take. It stays ours.
    [[nodiscard]] int descriptor() const;
    /// For the covered entities, every commit that was visible when `mark` was taken has been announced. It returns at
    /// once, and the broker is told when it has accepted those events. A refused one counts as a gap.
    void vouch(Mark mark);

    /// How many changes wait to be announced, for the broker's status and metrics.
    void set_backlog(std::uint64_t count);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace wipecast
