#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include <wipecast/receipt.hpp>

namespace wipecast {

namespace detail {
class Node;
struct TicketState;
}  // namespace detail

using ReceiptHandler = std::function<void(const Receipt&)>;

/// Follows one announcement. Copies share the outcome and may outlive the Broadcaster; dropping them cancels nothing.
/// Threads: any number may wait at once.
class Ticket {
public:
    /// A ticket for nothing, whose receipt says `closed`.
    Ticket() = default;

    /// Blocks until the receipt is final or `timeout` passes. If it says `settled`, every node that is fresh for the
    /// entity has applied the event. After a timeout the event may yet be delivered, and you may wait again.
    /// Errors: throws UsageError from inside one of this node's listeners, where it would block what it waits for.
    [[nodiscard]] Receipt wait(std::chrono::milliseconds timeout) const;

    /// The same, but returns as soon as the broker has accepted the event. Allowed inside a listener.
    /// On a node that has so far waited only for final receipts, word of the acceptance may come 10 ms late, once.
    [[nodiscard]] Receipt wait_accepted(std::chrono::milliseconds timeout) const;

    /// The receipt as it stands, without waiting.
    [[nodiscard]] Receipt receipt() const;

    /// Calls `callback` exactly once, with the final receipt: settled, refused or closed. It never waits, the ticket
    /// need not be kept, and a ticket may have any number of callbacks.
    /// Threads: if the receipt is final already, the callback runs here, before this returns. Otherwise it runs on a
    /// thread that the node keeps for these callbacks, one at a time, with no library lock held. No listener delays it,
    /// and it delays only other such callbacks, and `close`, which returns after the last one.
    /// Errors: what the callback throws goes to `Options::on_diagnostic`. Throws InvalidInput for an empty callback,
    /// and Unavailable if the thread cannot be started. After any throw from here the callback is never called.
    void on_done(ReceiptHandler callback) const;

private:
    friend class detail::Node;
    Ticket(std::shared_ptr<detail::TicketState> state, std::uint32_t index) : state_(std::move(state)), index_(index) {}

    std::shared_ptr<detail::TicketState> state_;
    std::uint32_t index_ = 0;
};

}  // namespace wipecast
