#pragma once

// What being fresh must mean. Promise 2: no event accepted more than a lease ago is still to be applied.
// The first half of promise 3: nor is any event that has settled.

#include "tests/simulation/promises/complete.hpp"

namespace wipecast::sim {

/// The listener is behind on `entity`, and its node calls it fresh until `fresh_until`.
void check_freshness(const Ledger& ledger, const Hearing& hearing, EntityId entity, Time now, Time fresh_until);

}  // namespace wipecast::sim
