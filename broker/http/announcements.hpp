#pragma once

#include <optional>

#include "broker/http/exchange.hpp"
#include "broker/http/held_receipts.hpp"

namespace wipecast::http {

/// What a request to one of the announcing routes, or to /v1/sync, asks for; nothing if its path is another.
/// Errors: Refusal for the wrong method, and InvalidInput.
[[nodiscard]] std::optional<Announcement> read_announcement(const Request& request);

/// The answer to give once the receipt is as far as was asked, or will get no further in time.
/// `trouble` says why the broker accepts nothing, if that is so.
[[nodiscard]] Response answer_to(const Announcement& announcement, const HeldReceipt& held,
                                 const std::optional<Error>& trouble);

}  // namespace wipecast::http
