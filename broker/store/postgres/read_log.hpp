#pragma once

#include "broker/core/record.hpp"
#include "lib/postgres/connection.hpp"

namespace wipecast::detail::postgres {

/// All that the store holds of its present history. It takes several statements, so nobody may be writing.
/// Throws InvalidInput if that is not whole.
[[nodiscard]] RecoveredLog read_log(Connection& connection);

}  // namespace wipecast::detail::postgres
