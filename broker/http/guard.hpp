#pragma once

#include <string>
#include <vector>

#include "broker/http/exchange.hpp"

namespace wipecast::http {

struct Access {
    std::string token{};               ///< The bearer token; empty if the broker asks for none.
    std::vector<std::string> hosts{};  ///< Names for the Host header, beside localhost and numeric addresses.
};

/// Throws Refusal unless the request may be served. It needs only the headers.
void admit(const Request& request, const Access& access);

}  // namespace wipecast::http
