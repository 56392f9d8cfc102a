#include <wipecast/ticket.hpp>

#include <wipecast/error.hpp>

#include "node/core/chunk_outcome.hpp"
#include "node/runtime/node_lock.hpp"

namespace wipecast {
namespace {

enum class Awaited : std::uint8_t { acceptance, settlement };

Receipt await(const detail::Fate* fate, std::uint32_t index, Awaited awaited, std::chrono::milliseconds timeout) {
    if (fate == nullptr) return {.state = Receipt::State::closed, .reason = "the node is closed"};
    detail::Board& board = *fate->board;
    if (board.fork.inherited()) return {.state = Receipt::State::closed, .reason = "it belongs to the parent process"};
    const auto is_over = [&] {
        const detail::Fate& outcome = fate->outcome();
        return outcome.is_final() || (awaited == Awaited::acceptance && outcome.accepted);
    };
    std::unique_lock lock(board.mutex);
    if (timeout > std::chrono::milliseconds::zero() && !is_over()) {
        (awaited == Awaited::acceptance ? board.accepted : board.settled)
            .wait_for(lock, detail::bounded(timeout), is_over);
    }
    Receipt receipt = fate->receipt(index);
    if (receipt.state == Receipt::State::queued && !board.why_unaccepted().empty())
        receipt.reason = board.why_unaccepted();
    return receipt;
}

}  // namespace

Receipt Ticket::wait(std::chrono::milliseconds timeout) const {
    if (fate_ && fate_->board->inside_listener()) {
        throw UsageError(
            "Ticket::wait inside a listener would block the delivery that it waits for; use wait_accepted");
    }
    return await(fate_.get(), index_, Awaited::settlement, timeout);
}

Receipt Ticket::wait_accepted(std::chrono::milliseconds timeout) const {
    return await(fate_.get(), index_, Awaited::acceptance, timeout);
}

Receipt Ticket::receipt() const { return await(fate_.get(), index_, Awaited::acceptance, {}); }

}  // namespace wipecast
