#pragma once

#include <string>
#include <vector>

#include <wipecast/status.hpp>

#include "broker/core/settle_times.hpp"

namespace wipecast::http {

/// In Prometheus's text format. No metric is labelled by node, since names change with every deployment.
[[nodiscard]] std::string metrics_of(const Status& status, const std::vector<CacheStatus>& caches,
                                     const detail::SettleTimes& times, bool ready);

}  // namespace wipecast::http
