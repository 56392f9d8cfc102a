#include "node/cache/loading.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "node/cache/cache_core.hpp"

namespace wipecast::detail {

namespace {

void remove_repeats(std::vector<PairHash>& pairs) {
    std::ranges::sort(pairs);
    pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
}

}  // namespace

Loading::Loading(CacheCore& of, Kind its_kind, std::string_view its_key, KeyHash its_hash, bool is_blocking,
                 std::shared_ptr<Loading> nested_in)
    : cache(&of),
      waits(&of.waits()),
      fork(of.fork_guard()),
      kind(its_kind),
      blocking(is_blocking),
      key(its_key),
      hash(its_hash),
      parent(std::move(nested_in)),
      needs_place(its_kind != Kind::part_of_batch && of.places().is_limited()) {}

void Loading::adopt(std::span<const PairHash> pairs, const Terms& terms) noexcept {
    if (fork.inherited()) return;
    const std::lock_guard lock(mutex_);
    if (!sealed_) adopt_locked(pairs, terms);
}

void Loading::inherit(const CacheCore& inner, PairHash pair, const Terms& terms) noexcept {
    if (fork.inherited()) return;
    const std::lock_guard lock(mutex_);
    if (sealed_) return;
    if (cache->check_hears(inner)) {
        adopt_locked({&pair, 1}, terms);
    } else if (cache->is_strict()) {
        terms_.overlapped = true;
    }
}

void Loading::adopt_locked(std::span<const PairHash> pairs, const Terms& terms) noexcept {
    terms_.expires = std::min(terms_.expires, terms.expires);
    terms_.may_store = terms_.may_store && terms.may_store;
    terms_.overlapped = terms_.overlapped || terms.overlapped;
    try {
        terms_.named.insert(terms_.named.end(), pairs.begin(), pairs.end());
        terms_.named.insert(terms_.named.end(), terms.named.begin(), terms.named.end());
    } catch (const std::bad_alloc&) {
        terms_.overlapped = true;
    }
    // A loader may read one entry a million times.
    if (terms_.named.size() < 2 * distinct_ + 64) return;
    remove_repeats(terms_.named);
    distinct_ = terms_.named.size();
}

void Loading::set_bytes(std::uint64_t bytes) noexcept {
    if (fork.inherited()) return;
    const std::lock_guard lock(mutex_);
    if (!sealed_) bytes_ = std::max<std::uint64_t>(bytes, 1);
}

Terms& Loading::seal() noexcept {
    const std::lock_guard lock(mutex_);
    sealed_.store(true, std::memory_order_release);
    remove_repeats(terms_.named);
    return terms_;
}

}  // namespace wipecast::detail
