#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tools/sources/follow/catalog.hpp"
#include "tools/sources/follow/server.hpp"

namespace wipecast::sources {

/// One change that the publication needs.
struct Repair {
    std::string statement{};  ///< As a user would type it.
    std::string script{};     ///< The same, safe against a migration that runs at the same time.
    std::string lacking{};    ///< The right that our user would need for it, as a remedy, or nothing.
    bool is_urgent = false;   ///< Until it is made, a user's writes fail.
};

/// Only tables that hold rows are listed, each by itself: through its parent, a new partition would be published before
/// anybody had checked its replica identity. None is taken out unless it breaks writes, since another follower of the
/// source may want it.
[[nodiscard]] std::vector<Repair> plan_repairs(const Survey& survey, const std::string& publication, int major_version);

/// Runs one in a transaction of its own, so that it holds no table while it waits for another. Its locks conflict with
/// vacuum and DDL, but with no read or write. Returns false if another follower has just done the same.
/// Errors: detail::postgres::Error.
bool make_repair(Server& server, const Repair& repair, std::chrono::milliseconds lock_timeout);

}  // namespace wipecast::sources
