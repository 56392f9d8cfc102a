#pragma once

#include <wipecast/error.hpp>

namespace wipecast::detail {

/// The store could not be opened for a cause that passes by itself, such as a database that is starting.
class StoreUnreachable : public Unavailable {
public:
    using Unavailable::Unavailable;
};

}  // namespace wipecast::detail
