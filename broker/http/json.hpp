#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/error.hpp>
#include <wipecast/status.hpp>

#include "broker/core/log_lookup.hpp"
#include "broker/core/settle_times.hpp"
#include "broker/http/held_receipts.hpp"
#include "broker/runtime/submissions.hpp"

// The bodies of requests and answers, as described in docs/openapi.json.
namespace wipecast::http::json {

/// Reads one event or an array of them. Throws InvalidInput, naming the event and the cause.
[[nodiscard]] detail::Submission parse_events(std::string_view body);
/// The entities of a sync. Throws InvalidInput.
[[nodiscard]] std::vector<std::string> parse_sync(std::string_view body);

[[nodiscard]] std::string of_error(const Error& error);
[[nodiscard]] std::string of_status(const Status& status, const detail::SettleTimes& times, const std::string& trouble);
/// The broker is ready unless there is an `error`.
[[nodiscard]] std::string of_readiness(BrokerRole role, const std::optional<Error>& error = {});
[[nodiscard]] std::string of_failures(const std::vector<Failure>& failures);
[[nodiscard]] std::string of_events(const std::vector<LoggedEvent>& events);
[[nodiscard]] std::string of_findings(const detail::LogFindings& found, const std::string& warning);
[[nodiscard]] std::string of_receipt(std::size_t events, const HeldReceipt& held,
                                     const std::optional<Error>& error = {});
[[nodiscard]] std::string of_sync(const HeldReceipt& settled);
[[nodiscard]] std::string of_unsettled_sync(Receipt::State state, const Error& error);

}  // namespace wipecast::http::json
