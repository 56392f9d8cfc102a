#pragma once

#include <wipecast/error.hpp>

namespace wipecast::detail {

/// The store could not be opened for a cause that passes by itself, such as a database that is starting.
class StoreUnreachable : public Unavailable {
public:
    explicit StoreUnreachable(const std::string& what) : Unavailable(what, Code::store_failed) {}
};

}  // namespace wipecast::detail
