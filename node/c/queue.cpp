#include "node/c/queue.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <new>
#include <system_error>

#include <wipecast/error.hpp>

namespace wipecast::detail {
namespace {

constexpr std::size_t max_reports = 4096;
constexpr Millis pause_for_freed{50};
/// A time of zero would stop the timer.
constexpr Instant at_once = long_ago + Duration(1);

}  // namespace

Queue::Queue() : timer_(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)) {
    if (!timer_) throw Unavailable("cannot open a descriptor: " + std::generic_category().message(errno));
}

void Queue::post(Notices& notices) noexcept {
    if (fork_.inherited()) return;
    const std::lock_guard lock(mutex_);
    notices_.splice(notices_.end(), notices);
    ring_by(at_once);
}

void Queue::report(Notices notice) noexcept {
    if (fork_.inherited()) return;
    const std::lock_guard lock(mutex_);
    try {
        reports_.push_back(notice.begin());
    } catch (const std::bad_alloc&) {
        return;
    }
    notices_.splice(notices_.end(), notice);
    if (reports_.size() > max_reports) {
        notices_.erase(reports_.front());
        reports_.pop_front();
    }
    ring_by(at_once);
}

std::unique_ptr<HostNotice> Queue::take(Millis timeout) {
    if (fork_.inherited()) return nullptr;
    const Instant deadline = BootClock::now() + bounded(timeout);
    while (true) {
        if (std::unique_ptr<HostNotice> notice = take_now()) return notice;
        const auto left = std::chrono::ceil<Millis>(deadline - BootClock::now()).count();
        pollfd item{timer_.number(), POLLIN, 0};
        if (left <= 0 || poll(&item, 1, static_cast<int>(std::min<std::int64_t>(left, INT_MAX))) < 0) return nullptr;
    }
}

std::unique_ptr<HostNotice> Queue::take_now() {
    const std::lock_guard lock(mutex_);
    if (!notices_.empty()) {
        if (!reports_.empty() && reports_.front() == notices_.begin()) reports_.pop_front();
        std::unique_ptr<HostNotice> notice = std::move(notices_.front());
        notices_.pop_front();
        return notice;
    }
    if (BootClock::now() < rings_at_) return nullptr;
    Notices freed = freed_.empty() ? Notices() : make_notice({.kind = WIPECAST_NOTICE_FREED});
    set_timer(never);
    return freed.empty() ? nullptr : std::move(freed.front());
}

void Queue::expect_value() {
    if (fork_.inherited()) return;
    const std::lock_guard lock(mutex_);
    const std::size_t needed = freed_.size() + values_out_ + 1;
    if (needed > freed_.capacity()) freed_.reserve(2 * needed);
    ++values_out_;
}

void Queue::give_back(wipecast_value value) noexcept {
    if (fork_.inherited()) return;
    const std::lock_guard lock(mutex_);
    --values_out_;
    freed_.push_back(value);
    if (rings_at_ == never) set_timer(BootClock::now() + pause_for_freed);
}

std::size_t Queue::take_freed(std::span<wipecast_value> values) {
    if (fork_.inherited()) return 0;
    const std::lock_guard lock(mutex_);
    const std::size_t count = std::min(values.size(), freed_.size());
    std::ranges::copy(std::span(freed_).last(count), values.begin());
    freed_.resize(freed_.size() - count);
    return count;
}

void Queue::ring_by(Instant when) noexcept {
    if (when < rings_at_) set_timer(when);
}

void Queue::set_timer(Instant when) noexcept {
    rings_at_ = when;
    const Duration since_boot = when == never ? Duration::zero() : when.time_since_epoch();
    const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
    const itimerspec setting{.it_value = {.tv_sec = seconds.count(), .tv_nsec = (since_boot - seconds).count()}};
    // This also takes back a ring that nobody has read.
    timerfd_settime(timer_.number(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace wipecast::detail
