#include <wipecast/broker.hpp>

#include "broker/runtime/driver.hpp"

namespace wipecast {

Broker::Broker(BrokerOptions options) : driver_(std::make_unique<detail::BrokerDriver>(std::move(options))) {}

Broker::~Broker() = default;

std::string Broker::endpoint() const { return driver_->endpoint(); }

std::string Broker::events_endpoint() const { return driver_->events_endpoint(); }

Status Broker::status() const { return driver_->status(); }

std::vector<Failure> Broker::failures() const { return driver_->failures(); }

void Broker::set_allowed_keys(const std::vector<AllowedKey>& allowed) { driver_->set_allowed_keys(allowed); }

void Broker::stop() { driver_->stop(); }

}  // namespace wipecast
