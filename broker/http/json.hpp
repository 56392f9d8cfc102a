#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <wipecast/status.hpp>

#include "broker/core/settle_times.hpp"
#include "broker/http/exchange.hpp"
#include "broker/http/held_receipts.hpp"

// The JSON of docs/openapi.json.
namespace wipecast::http::json {

/// One event or an array of them. Throws InvalidInput, naming the event and the cause.
[[nodiscard]] detail::Submission parse_events(std::string_view body);

[[nodiscard]] std::string of_status(const Status& status, const detail::SettleTimes& times, const std::string& trouble);
/// Ready if `trouble` is empty.
[[nodiscard]] std::string of_readiness(BrokerRole role, const std::string& trouble);
[[nodiscard]] std::string of_failures(const std::vector<Failure>& failures);
[[nodiscard]] std::string of_events(const std::vector<LoggedEvent>& events);
/// With an "error" unless `error` is empty.
[[nodiscard]] std::string of_receipt(std::size_t events, const HeldReceipt& held, const std::string& error);

}  // namespace wipecast::http::json
