#pragma once

#include <memory>

namespace wipecast {

namespace detail {
class Node;
struct Registration;
}  // namespace detail

/// The type of `no_wait`.
struct NoWait {
    explicit NoWait() = default;
};
/// Chooses the form of a call that does not wait for the broker, as an event loop needs.
inline constexpr NoWait no_wait{};

/// Keeps callbacks registered. It may outlive its Broadcaster.
/// Threads: `fresh` and `cancel` are safe from any thread, and from inside a listener.
class [[nodiscard]] Subscription {
public:
    Subscription() = default;
    ~Subscription();
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    Subscription(Subscription&& other) noexcept = default;
    Subscription& operator=(Subscription&& other) noexcept;

    /// True if the subscription is in force and the node is fresh for each of its entities.
    [[nodiscard]] bool fresh() const;

    /// Ends delivery, as the destructor does. On return the callbacks are not running and are never called again
    /// (from inside a listener: never called again).
    void cancel();

private:
    friend class Broadcaster;
    Subscription(std::shared_ptr<detail::Node> node, std::shared_ptr<detail::Registration> registration);

    std::shared_ptr<detail::Node> node_;
    std::shared_ptr<detail::Registration> registration_;
};

}  // namespace wipecast
