#include <wipecast/ticket.hpp>

#include <wipecast/error.hpp>

#include "lib/os/thread.hpp"
#include "node/runtime/node_lock.hpp"

namespace wipecast {
namespace {

enum class Awaited : std::uint8_t { acceptance, settlement };

Receipt await(const detail::TicketState* state, std::uint32_t index, Awaited awaited,
              std::chrono::milliseconds timeout) {
    if (state == nullptr)
        return {.state = Receipt::State::closed, .reason = "the node is closed", .code = Code::closed};
    detail::NodeLock& node_lock = *state->node_lock;
    if (node_lock.fork.inherited())
        return {.state = Receipt::State::closed, .reason = "it belongs to the parent process", .code = Code::closed};
    const auto is_over = [&] {
        const detail::ChunkOutcome& latest = state->latest();
        return latest.is_final() || (awaited == Awaited::acceptance && latest.accepted);
    };
    std::unique_lock lock(node_lock.mutex);
    if (awaited == Awaited::acceptance) state->acceptance_awaited = true;
    if (timeout > std::chrono::milliseconds::zero() && !is_over()) {
        if (awaited == Awaited::settlement) state->receipt_awaited = true;
        (awaited == Awaited::acceptance ? node_lock.accepted : node_lock.settled)
            .wait_for(lock, detail::bounded(timeout), is_over);
    }
    Receipt receipt = state->receipt(index);
    if (receipt.state == Receipt::State::queued) state->acceptance_awaited = true;
    if (const detail::Reason& why = node_lock.why_unaccepted();
        receipt.state == Receipt::State::queued && !why.empty()) {
        receipt.reason = why.text;
        receipt.code = why.code;
    }
    return receipt;
}

}  // namespace

Receipt Ticket::wait(std::chrono::milliseconds timeout) const {
    if (state_ && state_->node_lock->inside_listener()) {
        throw UsageError(
            "Ticket::wait inside a listener would block the delivery that it waits for; use wait_accepted");
    }
    return await(state_.get(), index_, Awaited::settlement, timeout);
}

Receipt Ticket::wait_accepted(std::chrono::milliseconds timeout) const {
    return await(state_.get(), index_, Awaited::acceptance, timeout);
}

Receipt Ticket::receipt() const { return await(state_.get(), index_, Awaited::acceptance, {}); }

void Ticket::on_done(ReceiptHandler callback) const {
    if (!callback) throw InvalidInput("the on_done callback is empty");
    if (!state_ || state_->node_lock->fork.inherited()) {
        detail::call_quietly(callback, receipt());
        return;
    }
    detail::NodeLock& node_lock = *state_->node_lock;
    detail::Completions ours;  // It holds the user's callback, so it outlasts the lock.
    ours.push_back({.callback = std::move(callback), .outcome = state_, .index = index_});
    if (const std::lock_guard lock(node_lock.mutex); !state_->latest().is_final()) {
        node_lock.completer->start();
        state_->receipt_awaited = true;
        detail::Completions& waiting = state_->latest().completions;
        waiting.splice(waiting.end(), ours);
        return;
    }
    node_lock.completer->call(ours.front().callback, receipt());
}

}  // namespace wipecast
