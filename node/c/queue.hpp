#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "lib/os/clock.hpp"
#include "lib/os/descriptor.hpp"
#include "lib/os/fork_guard.hpp"
#include "node/c/notice.hpp"

namespace wipecast::detail {

/// What waits for the host: notices, and values to free. Safe from any thread. In a forked child it is always empty.
class Queue {
public:
    /// Throws Unavailable when the process is out of descriptors.
    Queue();

    [[nodiscard]] int descriptor() const { return fork_.inherited() ? -1 : timer_.number(); }

    /// Takes the notices, which end requests and so are never dropped.
    void post(Notices& notices) noexcept;
    /// The same for one that only informs, and may push out the oldest of those.
    void report(Notices notice) noexcept;
    [[nodiscard]] std::unique_ptr<HostNotice> take(Millis timeout);

    /// Makes room for one call of `give_back`.
    void expect_value();
    void give_back(wipecast_value value) noexcept;
    [[nodiscard]] std::size_t take_freed(std::span<wipecast_value> values);

private:
    [[nodiscard]] std::unique_ptr<HostNotice> take_now();
    void ring_by(Instant when) noexcept;
    void set_timer(Instant when) noexcept;

    ForkGuard fork_;
    /// A timer, so that freed values can wake the host once for many, and a notice at once, through one descriptor.
    Descriptor timer_;
    std::mutex mutex_;
    Instant rings_at_ = never;
    Notices notices_;
    std::list<Notices::iterator> reports_;  ///< Those of `notices_` that may be dropped, in order.
    std::vector<wipecast_value> freed_;
    std::size_t values_out_ = 0;  ///< Invariant: `freed_` has room for this many more.
};

/// One of the host's values or errors, for as long as a cache or a lookup holds it.
class HostValue {
public:
    HostValue(std::shared_ptr<Queue> queue, wipecast_value its_number, bool it_differs)
        : number(its_number), differs(it_differs), queue_(std::move(queue)) {
        queue_->expect_value();
    }
    ~HostValue() { queue_->give_back(number); }
    HostValue(const HostValue&) = delete;
    HostValue& operator=(const HostValue&) = delete;

    const wipecast_value number;
    const bool differs;  ///< From the cached value that it was loaded to verify.

private:
    std::shared_ptr<Queue> queue_;
};

}  // namespace wipecast::detail
