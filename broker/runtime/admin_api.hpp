#pragma once

#include <string>
#include <vector>

#include <wipecast/status.hpp>

#include "broker/core/log_lookup.hpp"
#include "broker/core/settle_times.hpp"
#include "broker/runtime/submissions.hpp"

namespace wipecast::detail {

/// What the HTTP server may ask of the broker. Safe from any thread but the broker's.
class AdminApi {
public:
    AdminApi() = default;
    virtual ~AdminApi() = default;
    AdminApi(const AdminApi&) = delete;
    AdminApi& operator=(const AdminApi&) = delete;
    AdminApi(AdminApi&&) = delete;
    AdminApi& operator=(AdminApi&&) = delete;

    [[nodiscard]] virtual Status status() = 0;
    // A standby gives an empty result for these three.
    [[nodiscard]] virtual std::vector<Failure> failures() = 0;
    [[nodiscard]] virtual LogFindings latest_events(const LogLookup& lookup) = 0;
    [[nodiscard]] virtual SettleTimes settle_times() = 0;
    /// The counters of the caches by entity, with what is new in `status` added.
    [[nodiscard]] virtual std::vector<CacheStatus> cache_totals(const Status& status) = 0;
    /// Why announcements would not be accepted now; empty if they would.
    [[nodiscard]] virtual std::string trouble() = 0;

    /// `submission` is not empty. Errors, with nothing announced: InvalidInput at the limit on entities, and
    /// Unavailable if the broker can take no more now.
    virtual void submit(const Submission& submission, const std::string& origin, Waiter waiter) = 0;
    /// `handler` is called once, on the broker's thread, with a receipt that is settled, refused or closed.
    /// Errors: InvalidInput for a bad list; Unavailable on a standby, or if too many syncs are waiting.
    virtual void sync(std::vector<std::string> entities, ReceiptHandler handler) = 0;
};

}  // namespace wipecast::detail
