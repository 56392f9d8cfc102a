#pragma once

#include <string>
#include <vector>

#include <wipecast/broker.hpp>

#include "broker/core/settle_times.hpp"
#include "broker/runtime/submissions.hpp"

namespace wipecast::detail {

/// What the broker's own process may ask of it, beyond the public Broker. Safe from any thread but the broker's.
class Console {
public:
    explicit Console(Broker& broker) : broker_(&broker) {}

    [[nodiscard]] Status status() const { return broker_->status(); }
    [[nodiscard]] std::vector<Failure> failures() const { return broker_->failures(); }
    [[nodiscard]] std::vector<LoggedEvent> latest_events(std::size_t count) const;
    [[nodiscard]] SettleTimes settle_times() const;
    /// Why announcements would not be accepted now; empty if they would.
    [[nodiscard]] std::string trouble() const;

    /// `submission` is not empty. Errors, with nothing announced: InvalidInput at the limit on entities, and
    /// Unavailable if the broker can take no more now.
    void submit(const Submission& submission, const std::string& origin, Waiter waiter) const;

private:
    Broker* broker_;
};

}  // namespace wipecast::detail
