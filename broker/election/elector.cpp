#include "broker/election/elector.hpp"

#include <wipecast/text.hpp>

#include "lib/os/random.hpp"
#include "lib/os/thread.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {

Elector::Elector(std::unique_ptr<SeatStore> store, Millis term, std::string name, const Waker& waker)
    : store_(std::move(store)),
      patience_(2 * term),
      name_(std::move(name)),
      waker_(&waker),
      first_token_(random_id()),
      leadership_(term),
      thread_(start_thread("wipecast-leader", [this] { run(); })) {}

std::uint64_t Elector::token(Instant now) {
    const std::lock_guard lock(mutex_);
    const std::uint64_t spell = leadership_.spell(now);
    return spell == 0 ? 0 : first_token_ + spell;
}

Instant Elector::leads_until() {
    const std::lock_guard lock(mutex_);
    return leadership_.leads_until();
}

Elector::Standing Elector::standing(Instant now) {
    const std::lock_guard lock(mutex_);
    const Seat& seat = leadership_.seat();
    if (leadership_.spell(now) != 0) return {.term = seat.term, .leader = name_};
    if (!trouble_.empty())
        return {.term = seat.term, .reason = fit_text(trouble_, max_reason_bytes), .is_fault = !stopping_};
    if (last_request_ == Leadership::Request::renew)
        return {.term = seat.term, .reason = "its term was not renewed", .is_fault = true};
    if (seat.stamp.empty()) return {.reason = "it has just started"};
    if (seat.vacant) return {.term = seat.term, .reason = "the last leader has stopped"};
    if (seat.holder.empty() || seat.holder == name_) {
        return {.term = seat.term, .reason = "it waits out a term, in case another broker still leads"};
    }
    const std::string leader = fit_text(printable(seat.holder), max_reason_bytes / 2);
    return {.term = seat.term, .leader = leader, .reason = leader + " leads"};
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
            unfit_since_ = std::min(unfit_since_, BootClock::now());
            waker_->wake();
        } else {
            resign("it could not serve, and leaves the seat to others for a while", lock);
            if (stops_within(patience_)) break;
            leadership_.resume();
        }
    }
    resign("it has stopped", lock);
}

void Elector::resign(std::string reason, std::unique_lock<std::mutex>& lock) {
    const std::optional<Leadership::Request> last = leadership_.resign(BootClock::now());
    trouble_ = reason;
    waker_->wake();
    if (last) ask(*last, lock);
    trouble_ = std::move(reason);
}

void Elector::ask(Leadership::Request request, std::unique_lock<std::mutex>& lock) {
    const std::uint64_t token = first_token_ + leadership_.takes();
    Seat seat = leadership_.seat();
    bool done = false;
    std::string trouble;
    lock.unlock();
    try {
        switch (request) {
            case Leadership::Request::look: seat = store_->look(); break;
            case Leadership::Request::take: done = store_->take(seat.stamp, token, name_); break;
            case Leadership::Request::renew: done = store_->renew(token); break;
            case Leadership::Request::release: store_->release(token); break;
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
        leadership_.on_seat(std::move(seat), BootClock::now());
    } else {
        leadership_.on_answer(done, BootClock::now());
    }
}

}  // namespace wipecast::detail
