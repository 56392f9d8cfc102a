#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/postgres/connection.hpp"
#include "tools/sources/follow/snapshot.hpp"

namespace wipecast::sources {

inline constexpr const char* follower_application = "wipecast follow";
inline constexpr std::string_view marker_prefix = "wipecast";

/// The follower's ordinary session with the server, beside the one that streams the log. Its commits wait for no
/// standby. Errors: detail::postgres::Error.
class Server {
public:
    /// Errors: InvalidInput for a malformed URL.
    Server(const std::string& url, std::chrono::milliseconds patience);

    /// What stands in the way of following this server, each with its remedy. Call it before the other members.
    /// Errors: also Unavailable, if its version is too old.
    [[nodiscard]] std::vector<std::string> problems();
    /// The one problem that can arise while the server runs, or nothing.
    [[nodiscard]] std::string standby_problem();

    [[nodiscard]] Snapshot snapshot();
    /// The id of a transaction that began and ended in this call.
    [[nodiscard]] std::uint64_t new_transaction_id();
    /// Commits a logical message, which follows in the log every commit that was visible before this call.
    void emit_marker(const std::string& content);
    /// Such as "the oldest is process 4711", or nothing if no transaction that has written is open.
    [[nodiscard]] std::string describe_oldest_writer();

    [[nodiscard]] int major_version() const { return major_version_; }
    [[nodiscard]] const std::string& name() const { return connection_.name(); }
    [[nodiscard]] detail::postgres::Connection& connection() { return connection_; }

private:
    detail::postgres::Connection connection_;
    int major_version_ = 0;
};

}  // namespace wipecast::sources
