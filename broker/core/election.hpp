#pragma once

#include <cstdint>
#include <string>

#include <wipecast/code.hpp>

#include "lib/os/clock.hpp"

namespace wipecast::detail {

/// A broker's place in its group, for the status and the log.
struct Standing {
    std::uint64_t term = 0;
    std::string leader{};
    std::string reason{};     ///< Why this broker does not lead, if it does not.
    Code fault = Code::none;  ///< Set if the reason would also keep it from taking over.
};

/// What a RunController asks of whoever competes for the leader lease. No answer waits for the store.
class Election {
public:
    virtual ~Election() = default;

    /// The id of the lease under which this broker leads; 0 if it does not. An id that has ended never comes back.
    [[nodiscard]] virtual std::uint64_t lease_id(Instant now) = 0;
    /// When this broker's term ends unless it is renewed.
    [[nodiscard]] virtual Instant leads_until() = 0;
    [[nodiscard]] virtual Standing standing(Instant now) = 0;
};

}  // namespace wipecast::detail
