#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <wipecast/lookup.hpp>

#include "node/cache/cache_core.hpp"

namespace wipecast::detail {

/// One read of a cache, of a key or of many, from its start to its outcome. Every way to read is written on it.
/// It has no clock. Any one thread at a time may use it, and must call `abandon` before it goes.
/// In a forked child it touches nothing shared, and only has its own loader run.
class LookupCore {
public:
    enum class Manner : std::uint8_t {
        async,      ///< Its loads end on an event loop.
        blocking,   ///< It waits only for other blocking loads.
        impatient,  ///< Blocking, and it never waits.
    };

    /// `draw` decides which of its hits are verified, and differs from one lookup to the next.
    LookupCore(CacheCore& cache, Manner manner, std::shared_ptr<Loading> parent, std::uint64_t draw);
    LookupCore(const LookupCore&) = delete;
    LookupCore& operator=(const LookupCore&) = delete;

    // Call one of these first. The keys must outlive it. They throw InvalidInput for a bad key, and UsageError if a
    // loader asks for its own.
    void start(std::string_view key, Instant now);
    void start(std::span<const std::string> keys, Instant now);

    [[nodiscard]] Step step(Instant now);
    /// What `step` last said, or Step::wait if it is still to be asked.
    [[nodiscard]] Step last_step() const { return step_; }
    /// Takes the callbacks, to hand them out when it is time for the next step, unless that is now.
    void keep_until_ready(Callbacks& callbacks) {
        if (is_waiting_ && !inherited()) caller_.signal.keep(callbacks);
    }
    /// For a blocking lookup's driver, after `step` has said Step::wait.
    void block_until_ready() { caller_.signal.wait(); }
    /// At any step. False if `timeout` has passed.
    [[nodiscard]] bool block_until_ready(Duration timeout) {
        return !is_waiting_ || inherited() || caller_.signal.wait_for(timeout);
    }

    /// The read of each key, in the order given. A key that repeats has one read, and reads are in order of address.
    [[nodiscard]] std::size_t size() const { return caller_.is_batch ? in_order_.size() : 1; }
    [[nodiscard]] const Read& read(std::size_t index) const { return caller_.is_batch ? *in_order_[index] : only_; }
    [[nodiscard]] const std::exception_ptr& error() const { return error_; }

    // At Step::load.
    /// The load of its one key, or the batch's.
    [[nodiscard]] const std::shared_ptr<Loading>& runner() const { return runner_; }
    [[nodiscard]] const std::vector<std::string>& batch_keys() const { return batch_keys_; }
    /// Throws UsageError for a key that is not among `batch_keys`.
    [[nodiscard]] Loading& part_of_batch(std::string_view key) const;
    /// The values have been set in the loads, unless there is an `error`.
    void complete(const std::exception_ptr& error, Instant now, Aftermath& aftermath) noexcept;

    // At Step::done. They throw what a load failed with.
    [[nodiscard]] const Read& outcome() const;
    [[nodiscard]] std::vector<CachedValue> values() const;

    /// Gives up its loads and its waits, at any step.
    void abandon(Aftermath& aftermath) noexcept;

private:
    [[nodiscard]] bool inherited() const { return cache_->fork_guard().inherited(); }
    [[nodiscard]] Step next_step(Instant now);
    void check(const Read& read) const;
    void look(Read& read, Instant now);
    void advance(Read& read, Instant now);
    [[nodiscard]] std::shared_ptr<Loading> make_loading(const Read& read);
    /// False while it waits for one.
    [[nodiscard]] bool get_place(Instant now);
    void end_runner(Aftermath& aftermath) noexcept;
    void compare_verified(Instant now) noexcept;
    void pass_terms_to_parts() noexcept;
    void take(Read& read, const Loading& loading) noexcept;

    CacheCore* cache_;
    Manner manner_;
    std::shared_ptr<Loading> parent_;
    std::uint64_t draw_;
    Caller caller_;
    Step step_ = Step::wait;
    bool is_waiting_ = false;  ///< `step` has said Step::wait, so the signal will be raised.
    std::exception_ptr error_;

    Read only_;
    std::span<Read> reads_;   ///< `only_`, or `many_`.
    std::vector<Read> many_;  ///< One for each distinct key.
    std::vector<const Read*> in_order_;
    std::unordered_map<std::string_view, Read*> by_key_;
    std::vector<std::string> batch_keys_;

    std::shared_ptr<Loading> runner_;
    bool asked_for_place_ = false;
    bool noted_in_waits_ = false;
};

}  // namespace wipecast::detail
