#pragma once

#include <vector>

#include <wipecast/broker.hpp>

#include "lib/net/endpoint.hpp"

// All that can be known of a broker's options without binding an address or opening the store.
namespace wipecast::detail {

/// Throws InvalidInput, or Unavailable for a host name that is not known.
void check_options(const BrokerOptions& options);
/// Checks the numbers alone, so that a bad one can be blamed on where it came from.
void check_ranges(const BrokerOptions& options);
/// Throws InvalidInput.
void check_allowed_key(const AllowedKey& key);
void check_allowed_keys(const std::vector<AllowedKey>& allowed);

/// An address to tell nodes, whose host may be a wildcard.
[[nodiscard]] Endpoint parse_advertised(const std::string& address);

}  // namespace wipecast::detail
