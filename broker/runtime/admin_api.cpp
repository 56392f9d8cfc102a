#include "broker/runtime/admin_api.hpp"

#include "broker/runtime/driver.hpp"

namespace wipecast::detail {

std::vector<LoggedEvent> Console::latest_events(std::size_t count) const {
    return broker_->driver_->with_core([&](BrokerCore& core) { return core.latest_events(count, BootClock::now()); });
}

SettleTimes Console::settle_times() const {
    return broker_->driver_->with_core([](const BrokerCore& core) { return core.settle_times(); });
}

std::string Console::trouble() const { return broker_->driver_->trouble(); }

void Console::submit(const Submission& submission, const std::string& origin, Waiter waiter) const {
    broker_->driver_->submit(submission.chunks(), origin, std::move(waiter));
}

}  // namespace wipecast::detail
