#pragma once

#include <cstdint>
#include <string>

#include "broker/core/leadership.hpp"

namespace wipecast::detail {

/// Keeps the leader's seat for a store that brokers share; Leadership says what each request means. A `token` names
/// one attempt to take the seat. One thread at a time, beside the one that uses the Store.
/// Errors: every member may throw Unavailable, and what it asked for may then be done all the same.
class SeatStore {
public:
    SeatStore() = default;
    virtual ~SeatStore() = default;
    SeatStore(const SeatStore&) = delete;
    SeatStore& operator=(const SeatStore&) = delete;
    SeatStore(SeatStore&&) = delete;
    SeatStore& operator=(SeatStore&&) = delete;

    [[nodiscard]] virtual Seat look() = 0;
    /// Once it returns true, nothing is written under an earlier token.
    [[nodiscard]] virtual bool take(const std::string& stamp, std::uint64_t token, const std::string& holder) = 0;
    [[nodiscard]] virtual bool renew(std::uint64_t token) = 0;
    virtual void release(std::uint64_t token) = 0;
};

}  // namespace wipecast::detail
