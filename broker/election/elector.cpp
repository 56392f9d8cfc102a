#include "broker/election/elector.hpp"

#include <wipecast/text.hpp>

#include "lib/os/random.hpp"
#include "lib/os/thread.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {

Elector::Elector(std::unique_ptr<LeaseStore> store, Millis term_length, std::string name, const Waker& waker)
    : store_(std::move(store)),
      patience_(2 * term_length),
      name_(std::move(name)),
      waker_(&waker),
      first_lease_id_(random_id()),
      leadership_(term_length),
      thread_(start_thread("wipecast-leader", [this] { run(); })) {}

std::uint64_t Elector::lease_id(Instant now) {
    const std::lock_guard lock(mutex_);
    const std::uint64_t held = leadership_.held_lease(now);
    return held == 0 ? 0 : first_lease_id_ + held;
}

Instant Elector::leads_until() {
    const std::lock_guard lock(mutex_);
    return leadership_.leads_until();
}

Standing Elector::standing(Instant now) {
    const std::lock_guard lock(mutex_);
    const LeaderLease& lease = leadership_.lease();
    if (leadership_.held_lease(now) != 0) return {.term = lease.term, .leader = name_};
    if (resigned_for_ != nullptr) {
        return {.term = lease.term, .reason = resigned_for_, .fault = stopping_ ? Code::none : Code::no_leader};
    }
    if (!trouble_.empty()) {
        return {.term = lease.term,
                .reason = fit_text(trouble_, max_reason_bytes),
                .fault = stopping_ ? Code::none : Code::store_failed};
    }
    if (last_request_ == Leadership::Request::renew) {
        return {.term = lease.term, .reason = "its term was not renewed", .fault = Code::no_leader};
    }
    if (lease.stamp.empty()) return {.reason = "it has just started"};
    if (lease.vacant) return {.term = lease.term, .reason = "the last leader has stopped"};
    if (lease.holder.empty() || lease.holder == name_) {
        return {.term = lease.term, .reason = "it waits out a term, in case another broker still leads"};
    }
    const std::string leader = fit_text(printable(lease.holder), max_reason_bytes / 2);
    return {.term = lease.term, .leader = leader, .reason = leader + " leads"};
}

void Elector::note_fit() {
    const std::lock_guard lock(mutex_);
    unfit_since_ = never;
}

void Elector::stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    lock.unlock();
    stopped_.notify_one();
    if (thread_.joinable()) thread_.join();
    store_.reset();
}

void Elector::run() {
    std::unique_lock lock(mutex_);
    const auto stops_within = [&](Duration wait) { return stopped_.wait_for(lock, wait, [&] { return stopping_; }); };
    while (!stops_within(leadership_.next_request_at() - BootClock::now())) {
        if (const Instant now = BootClock::now(); unfit_since_ > now - patience_) {
            ask(leadership_.request(now), lock);
            resigned_for_ = nullptr;
            unfit_since_ = std::min(unfit_since_, BootClock::now());
            waker_->wake();
        } else {
            resign("it could not serve, and leaves the lead to others for a while", lock);
            if (stops_within(patience_)) break;
            leadership_.resume();
        }
    }
    resign("it has stopped", lock);
}

void Elector::resign(const char* reason, std::unique_lock<std::mutex>& lock) {
    const std::optional<Leadership::Request> last = leadership_.resign(BootClock::now());
    resigned_for_ = reason;
    waker_->wake();
    if (last) ask(*last, lock);
}

void Elector::ask(Leadership::Request request, std::unique_lock<std::mutex>& lock) {
    const std::uint64_t lease_id = first_lease_id_ + leadership_.takes();
    LeaderLease lease = leadership_.lease();
    bool done = false;
    std::string trouble;
    lock.unlock();
    try {
        switch (request) {
            case Leadership::Request::look: lease = store_->look(); break;
            case Leadership::Request::take: done = store_->take(lease.stamp, lease_id, name_); break;
            case Leadership::Request::renew: done = store_->renew(lease_id); break;
            case Leadership::Request::release: store_->release(lease_id); break;
        }
    } catch (const std::exception& error) {
        trouble = error.what();
    }
    lock.lock();
    last_request_ = request;
    trouble_ = std::move(trouble);
    if (!trouble_.empty()) {
        leadership_.on_failure(BootClock::now());
    } else if (request == Leadership::Request::look) {
        leadership_.on_lease(std::move(lease), BootClock::now());
    } else {
        leadership_.on_answer(done, BootClock::now());
    }
}

}  // namespace wipecast::detail
