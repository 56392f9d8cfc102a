#pragma once

#include <cstdint>
#include <string>

#include "broker/core/leadership.hpp"

namespace wipecast::detail {

/// Keeps the leader lease for a store that brokers share; Leadership says what each request means. A `lease_id` names
/// one attempt to take the lease. One thread at a time, beside the one that uses the Store.
/// Errors: every member may throw Unavailable, and what it asked for may then be done all the same.
class LeaseStore {
public:
    LeaseStore() = default;
    virtual ~LeaseStore() = default;
    LeaseStore(const LeaseStore&) = delete;
    LeaseStore& operator=(const LeaseStore&) = delete;
    LeaseStore(LeaseStore&&) = delete;
    LeaseStore& operator=(LeaseStore&&) = delete;

    [[nodiscard]] virtual LeaderLease look() = 0;
    /// Once it returns true, nothing is written under an earlier lease id.
    [[nodiscard]] virtual bool take(const std::string& stamp, std::uint64_t lease_id, const std::string& holder) = 0;
    [[nodiscard]] virtual bool renew(std::uint64_t lease_id) = 0;
    virtual void release(std::uint64_t lease_id) = 0;
};

}  // namespace wipecast::detail
