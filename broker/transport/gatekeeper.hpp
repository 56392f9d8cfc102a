#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <zmq.hpp>

#include <wipecast/broker.hpp>

#include "broker/core/rights.hpp"
#include "lib/containers/string_map.hpp"

namespace wipecast::detail {

/// Holds the allow-list, and answers libzmq when it asks whether a key may connect (ZAP, RFC 27).
class Gatekeeper {
public:
    /// Must come before any socket that it guards is bound. Throws Unavailable if the context has one already.
    Gatekeeper(const Context& context, std::string secret_key, const std::vector<AllowedKey>& allowed);

    void guard(zmq::socket_t& socket) const;
    /// The list has been checked. Returns the keys that it no longer has.
    std::vector<std::string> replace(const std::vector<AllowedKey>& allowed);
    /// For a key that is not on the list, the right to nothing.
    [[nodiscard]] std::shared_ptr<const Rights> rights_of(std::string_view key) const;

    /// Answers one question, if there is one.
    bool answer(std::vector<Diagnostic>& diagnostics);
    [[nodiscard]] int descriptor() const { return questions_.get(zmq::sockopt::fd); }

private:
    std::string secret_key_;
    zmq::socket_t questions_;
    StringMap<std::shared_ptr<const Rights>> rights_;
    std::uint64_t refusals_ = 0;
};

}  // namespace wipecast::detail
