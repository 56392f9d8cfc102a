#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wipecast/lookup.hpp>

namespace wipecast {

template <typename V>
class BatchLookup;

namespace detail {

template <typename V>
std::vector<std::shared_ptr<const V>> typed(std::vector<CachedValue> values) {
    std::vector<std::shared_ptr<const V>> result;
    result.reserve(values.size());
    for (CachedValue& value : values) result.push_back(std::static_pointer_cast<const V>(std::move(value)));
    return result;
}

}  // namespace detail

/// The keys that one query is to load. Each load has begun, so a key that is invalidated meanwhile is not stored.
/// Valid until the loads end. Threads: any one at a time.
template <typename V>
class Batch {
public:
    /// Never empty, and without repeats.
    [[nodiscard]] const std::vector<std::string>& keys() const { return batch_.keys(); }

    /// Takes what a loader of `Cache::get` may return. A key that is not put is null, and is not cached.
    /// Errors: UsageError for a key that is not among `keys`, here and in `load`.
    template <typename Result>
    void put(std::string_view key, Result&& result) {
        batch_.put(key, detail::share<V>(std::forward<Result>(result)));
    }

    [[nodiscard]] Load& load(std::string_view key) const { return batch_.load(key); }
    /// What is said to this one, or read with it as the parent, counts for every key: `bytes` is the size of each.
    [[nodiscard]] Load& load() const { return batch_.load(); }

private:
    friend class Cache<V>;
    friend class BatchLookup<V>;
    explicit Batch(detail::UntypedBatch batch) : batch_(batch) {}

    detail::UntypedBatch batch_;
};

/// A Lookup of many keys. Step::load comes again if a load that it waited for was abandoned or overtaken.
template <typename V>
class [[nodiscard]] BatchLookup {
public:
    [[nodiscard]] Step step() { return lookup_.step(); }

    /// At Step::done, in the order of the keys. Throws what any of the loads failed with.
    [[nodiscard]] std::vector<std::shared_ptr<const V>> values() const { return detail::typed<V>(lookup_.values()); }

    /// Once `step` has said Step::load. It stays valid if the BatchLookup is moved.
    [[nodiscard]] Batch<V>& batch() {
        batch_->batch_ = lookup_.batch();
        return *batch_;
    }
    /// Ends Step::load with what has been put.
    void complete() { lookup_.complete(nullptr); }
    void fail(const std::exception_ptr& error) { lookup_.fail(error); }

    /// As `Lookup::on_ready`.
    void on_ready(std::function<void()> callback) { lookup_.on_ready(std::move(callback)); }

private:
    friend class Cache<V>;
    explicit BatchLookup(detail::UntypedLookup lookup)
        : lookup_(std::move(lookup)), batch_(std::make_unique<Batch<V>>(Batch<V>({}))) {}

    detail::UntypedLookup lookup_;
    std::unique_ptr<Batch<V>> batch_;
};

}  // namespace wipecast
