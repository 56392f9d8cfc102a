#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wipecast/load.hpp>

namespace wipecast {

/// What the owner of a lookup must do next.
enum class Step : std::uint8_t {
    done,  ///< Take the value.
    load,  ///< Read the database, then call `complete` or `fail`.
    wait,  ///< Another caller loads it, or `max_loads` are under way. Call `on_ready`.
};

template <typename V>
class Cache;

namespace detail {

class LookupDriver;

/// The part of Batch<V> that does not depend on V.
struct UntypedBatch {
    LookupDriver* driver = nullptr;

    [[nodiscard]] const std::vector<std::string>& keys() const;
    void put(std::string_view key, CachedValue value) const;
    [[nodiscard]] Load& load(std::string_view key) const;
    [[nodiscard]] Load& load() const;
};

/// The part of a lookup, of one key or of many, that does not depend on V.
class UntypedLookup {
public:
    explicit UntypedLookup(CachedValue hit) noexcept : hit_(std::move(hit)) {}
    explicit UntypedLookup(std::shared_ptr<LookupDriver> driver) noexcept : driver_(std::move(driver)) {}
    ~UntypedLookup() = default;
    UntypedLookup(const UntypedLookup&) = delete;
    UntypedLookup& operator=(const UntypedLookup&) = delete;
    UntypedLookup(UntypedLookup&&) noexcept = default;
    UntypedLookup& operator=(UntypedLookup&&) noexcept = default;

    [[nodiscard]] Step step();
    [[nodiscard]] CachedValue value() const;
    [[nodiscard]] std::vector<CachedValue> values() const;
    [[nodiscard]] UntypedBatch batch() const;
    [[nodiscard]] std::string_view key() const;
    [[nodiscard]] Load& load() const;
    void complete(CachedValue value);
    void fail(const std::exception_ptr& error);
    void on_ready(std::function<void()> callback);

private:
    [[nodiscard]] LookupDriver& driver(const char* member) const;

    CachedValue hit_;
    std::shared_ptr<LookupDriver> driver_;  ///< Null for a hit, which allocates nothing.
};

}  // namespace detail

/// One read of a Cache, taken a step at a time, so that no call waits. It may outlive its Cache.
/// Destroying it at Step::load abandons the load, and a caller that waits for it gets Step::load in its place.
///
/// Threads: any one at a time. Errors: a member that is called at another step than its own throws UsageError.
template <typename V>
class [[nodiscard]] Lookup {
public:
    [[nodiscard]] Step step() { return lookup_.step(); }

    /// At Step::done. Throws what the load failed with, be it this lookup's or a shared one.
    [[nodiscard]] std::shared_ptr<const V> value() const { return std::static_pointer_cast<const V>(lookup_.value()); }

    /// At Step::load. Both are valid until the load ends, also if the Lookup is moved.
    [[nodiscard]] std::string_view key() const { return lookup_.key(); }
    [[nodiscard]] Load& load() const { return lookup_.load(); }
    /// Ends Step::load with what a loader of `Cache::get` may return. The value must have been read from the database
    /// after `step` said Step::load, so it is a UsageError not to have asked.
    template <typename Result>
    void complete(Result&& result) {
        lookup_.complete(detail::share<V>(std::forward<Result>(result)));
    }
    /// Ends Step::load. The error reaches those who share the load, and is not cached.
    void fail(const std::exception_ptr& error) { lookup_.fail(error); }

    /// Calls `callback` once, when it is time to ask `step` again: at once if that is now, or else on the thread that
    /// ends the awaited load, with no lock held. So it should only post to your loop; what it throws is ignored.
    /// Destroying the Lookup drops the callback unless it is already due, so it must own whatever it uses.
    void on_ready(std::function<void()> callback) { lookup_.on_ready(std::move(callback)); }

private:
    friend class Cache<V>;
    explicit Lookup(detail::UntypedLookup lookup) : lookup_(std::move(lookup)) {}

    detail::UntypedLookup lookup_;
};

}  // namespace wipecast
