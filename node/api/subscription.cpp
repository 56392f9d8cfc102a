#include <wipecast/subscription.hpp>

#include "node/runtime/node.hpp"

namespace wipecast {

Subscription::Subscription(std::shared_ptr<detail::Node> node, std::shared_ptr<detail::Registration> registration)
    : node_(std::move(node)), registration_(std::move(registration)) {}

Subscription::~Subscription() { cancel(); }

Subscription& Subscription::operator=(Subscription&& other) noexcept {
    if (this == &other) return *this;
    cancel();
    node_ = std::move(other.node_);
    registration_ = std::move(other.registration_);
    return *this;
}

bool Subscription::fresh() const { return node_ && node_->fresh(*registration_); }

void Subscription::cancel() {
    if (node_) node_->remove(registration_);
}

}  // namespace wipecast
