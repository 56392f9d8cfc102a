#include "node/c/calls.hpp"

#include <algorithm>
#include <utility>

#include <wipecast/error.hpp>

namespace wipecast::detail {

void Calls::make(const Callee& callee, Notices notice) {
    std::unique_lock lock(mutex_);
    Call call{.number = ++made_};
    const auto is_over = [&] { return call.ended || callee.cancelled || closed_; };
    open_.push_back(&call);
    notice.front()->tag = callee.tag;
    notice.front()->call = call.number;
    if (!is_over()) queue_->post(notice);
    while (true) {
        changed_.wait(lock, [&] { return is_over() || !call.work.empty(); });
        if (call.work.empty()) break;
        const std::function<void()> work = std::move(call.work.front());
        call.work.pop_front();
        lock.unlock();
        work();
        lock.lock();
    }
    open_.pop_back();
    if (call.failure) throw Error(*call.failure, Code::listener_failed);
    if (!call.ended && !callee.cancelled) throw Unavailable("the node is closing", Code::closed);
}

Calls::Call* Calls::find(std::uint64_t number) const {
    const auto found = std::ranges::find(open_, number, &Call::number);
    return found == open_.end() || (*found)->ended ? nullptr : *found;
}

void Calls::end(std::uint64_t number, std::optional<std::string> failure) noexcept {
    const std::lock_guard lock(mutex_);
    Call* call = find(number);
    if (call == nullptr) return;
    call->ended = true;
    call->failure = std::move(failure);
    changed_.notify_all();
}

bool Calls::run_inside(std::uint64_t number, std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    Call* call = find(number);
    if (call == nullptr) return false;
    call->work.push_back(std::move(work));
    changed_.notify_all();
    return true;
}

void Calls::cancel(Callee& callee) noexcept {
    const std::lock_guard lock(mutex_);
    callee.cancelled = true;
    changed_.notify_all();
}

void Calls::close() noexcept {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
}

}  // namespace wipecast::detail
