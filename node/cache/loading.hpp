#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <wipecast/load.hpp>

#include "lib/os/fork_guard.hpp"
#include "node/cache/recent_changes.hpp"
#include "node/cache/signal.hpp"
#include "node/cache/storage.hpp"

namespace wipecast::detail {

class CacheCore;
class Waits;
struct Read;

/// What decides whether a value may be stored and shared, and for how long. A load takes on that of all that it reads.
struct Terms {
    std::vector<PairHash> named{};
    Instant expires = never;
    bool may_store = true;
    bool overlapped = false;  ///< It may have read something before an invalidation that has come since.
};

/// Orders the calls and loads of one key.
using Tick = std::uint64_t;

/// The load of one key, or the query of a batch, from its registration to its outcome.
class Loading final : public Load, public std::enable_shared_from_this<Loading> {
public:
    enum class Kind : std::uint8_t { single, batch, part_of_batch };

    Loading(CacheCore& of, Kind its_kind, std::string_view its_key, KeyHash its_hash, bool is_blocking,
            std::shared_ptr<Loading> nested_in);

    /// The load that holds the place and runs the loader.
    [[nodiscard]] const Loading& runner() const { return kind == Kind::part_of_batch ? *parent : *this; }

    // Any thread may call these. They do nothing once it is sealed, or in a forked child.
    /// Without the memory for it, the load is neither stored nor shared with a later caller.
    void adopt(std::span<const PairHash> pairs, const Terms& terms) noexcept;
    /// Takes on what was read under `pair` from another cache, if ours hears all that that one does.
    /// If not, a strict cache can never learn of an overlap, and so assumes one.
    void inherit(const CacheCore& inner, PairHash pair, const Terms& terms) noexcept;
    void set_bytes(std::uint64_t bytes) noexcept;
    /// For as long as it is not sealed, `terms` may only be read in here.
    template <typename Look>
    auto inspect(const Look& look) const {
        const std::lock_guard lock(mutex_);
        return look(terms_);
    }

    /// From now on its terms belong to the thread that ends it, and then to those that take its outcome.
    Terms& seal() noexcept;
    [[nodiscard]] const Terms& terms() const { return terms_; }
    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
    [[nodiscard]] bool sealed() const { return sealed_; }

    CacheCore* const cache;    ///< Alive until it is sealed.
    const Waits* const waits;  ///< Tells the node, and is only compared.
    const ForkGuard fork;
    const Kind kind;
    const bool blocking;  ///< A thread runs it, not an event loop.
    const std::string key;
    const KeyHash hash;
    const std::shared_ptr<Loading> parent;  ///< Its batch, or the load that it is nested in.

    bool verifies = false;  ///< It is to be compared with an entry, and so must not replace that.

    // The LoadTable's, under its lock.
    Moment registered{};
    Moment began{};
    Tick tick = 0;  ///< When it began.
    std::list<Loading*>::iterator in_table{};
    std::list<Read*> waiters;

    // Those of Places, under its lock.
    std::atomic<bool> needs_place = false;
    Signal* on_place = nullptr;  ///< Set while it is in the queue.
    std::list<Loading*>::iterator in_places{};

    // The outcome, which others read once they are woken.
    CachedValue value;
    std::exception_ptr error;
    bool omitted = false;  ///< The batch's loader did not put it.
    Handle handle;

private:
    void adopt_locked(std::span<const PairHash> pairs, const Terms& terms) noexcept;

    mutable std::mutex mutex_;
    Terms terms_;
    std::size_t distinct_ = 0;  ///< How many pairs were left when repeats were last removed.
    std::uint64_t bytes_ = 0;
    std::atomic<bool> sealed_ = false;
};

}  // namespace wipecast::detail
