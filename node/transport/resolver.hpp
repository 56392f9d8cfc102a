#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/net/endpoint.hpp"
#include "lib/os/waker.hpp"

namespace wipecast::detail {

/// Looks host names up on short-lived threads. libzmq would do it on its network thread, where one slow name server
/// stalls every socket, and would say nothing of an unknown name.
class Resolver {
public:
    struct Answer {
        std::vector<Endpoint> addresses{};
        std::string error{};  ///< Why the latest look-up failed.
    };

    /// `waker` is woken when a look-up ends.
    explicit Resolver(std::shared_ptr<const Waker> waker);

    /// Starts a look-up, unless the host is numeric or one is under way.
    void refresh(const Endpoint& endpoint);
    /// What is known now. The addresses last found stay while the name cannot be looked up.
    [[nodiscard]] Answer answer(const Endpoint& endpoint) const;

private:
    struct Shared;
    std::shared_ptr<Shared> shared_;
};

}  // namespace wipecast::detail
