#include <wipecast/broker.hpp>

#include <tuple>

#include "broker/runtime/driver.hpp"

namespace wipecast {
namespace {

detail::BrokerDriver& of_this_process(detail::BrokerDriver& driver) {
    if (driver.inherited()) throw Unavailable("this broker belongs to the parent process", Code::closed);
    return driver;
}

}  // namespace

Broker::Broker(BrokerOptions options) : driver_(std::make_unique<detail::BrokerDriver>(std::move(options))) {}

Broker::~Broker() {
    // A forked child has no thread to stop, and one whose on_diagnostic called exit cannot wait for itself.
    if (driver_->inherited() || driver_->on_own_thread()) std::ignore = driver_.release();
}

std::string Broker::endpoint() const { return driver_->endpoint(); }

std::string Broker::events_endpoint() const { return driver_->events_endpoint(); }

Status Broker::status() const { return of_this_process(*driver_).status(); }

std::vector<Failure> Broker::failures() const { return of_this_process(*driver_).failures(); }

void Broker::set_allowed_keys(const std::vector<AllowedKey>& allowed) {
    of_this_process(*driver_).set_allowed_keys(allowed);
}

void Broker::set_guards(const std::vector<Guard>& guards) { of_this_process(*driver_).set_guards(guards); }

void Broker::stop() {
    if (!driver_->inherited()) driver_->stop();
}

}  // namespace wipecast
