#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

namespace wipecast {

namespace detail {

class Loading;
using CachedValue = std::shared_ptr<const void>;

template <typename Result, typename V>
concept LoaderResult = std::convertible_to<Result, std::shared_ptr<const V>> || std::is_constructible_v<V, Result>;

template <typename V, typename Result>
constexpr bool check_result() {
    static_assert(LoaderResult<Result, V>,
                  "a value for Cache<V> must be a V, something that a V can be made from, or a shared_ptr to a V; "
                  "to cache \"not found\", use Cache<std::optional<T>>");
    return LoaderResult<Result, V>;
}

template <typename V, typename Result>
std::shared_ptr<const V> share(Result&& result) {
    if constexpr (!check_result<V, Result>()) {
        return nullptr;
    } else if constexpr (std::convertible_to<Result, std::shared_ptr<const V>>) {
        return std::forward<Result>(result);
    } else {
        return std::make_shared<const V>(std::forward<Result>(result));
    }
}

}  // namespace detail

/// A loader's say in how its value is cached. Valid until the load ends.
/// Threads: every member is safe from any thread.
class Load {
public:
    ~Load() = default;
    Load(const Load&) = delete;
    Load& operator=(const Load&) = delete;
    Load(Load&&) = delete;
    Load& operator=(Load&&) = delete;

    /// Any event for this pair evicts the entry. Name all that was read from the database, before or after the read.
    /// What is read through another Cache is named for you.
    /// Errors: UsageError unless `entity` is the cache's own, a built-in one, or in `CacheOptions::depends_on`.
    void depends_on(std::string_view entity, std::string_view key);
    /// The value goes to the callers, and is not cached; nor is any value whose load this one is nested in.
    void dont_store();
    /// How much memory the value holds, with `sizeof(V)`, for `CacheOptions::max_bytes`. A second call replaces the
    /// first. The cache adds the key and its own share.
    void bytes(std::size_t count);

private:
    friend class detail::Loading;
    Load() = default;
};

}  // namespace wipecast
