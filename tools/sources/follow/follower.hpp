#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <wipecast/diagnostic.hpp>
#include <wipecast/options.hpp>

#include "lib/os/latch.hpp"
#include "tools/sources/follow/catalog.hpp"
#include "tools/sources/follow/log_stream.hpp"
#include "tools/sources/follow/server.hpp"
#include "tools/sources/follow/settings.hpp"
#include "tools/sources/follow/table_watch.hpp"
#include "tools/sources/pump/pump.hpp"

namespace wipecast::sources {

/// One run of `follow`: it checks the database, then reads its log through one slot after another.
class Follower {
public:
    /// The last three are as for Pump. Errors: InvalidInput for a malformed URL or a bad source name.
    Follower(FollowSettings settings, const Options& options, const detail::Latch& interrupted,
             DiagnosticHandler report);

    /// Returns once `interrupted` is raised. Errors: Unavailable if it cannot start. Later it outlasts any trouble.
    void run();

private:
    using Clock = std::chrono::steady_clock;

    /// Returns false if it was interrupted.
    [[nodiscard]] bool prepare();
    void check_and_install();
    /// Reports all but the last, and throws that.
    void refuse_if_any(const std::vector<std::string>& problems) const;
    [[nodiscard]] std::string replication_problem();
    /// Returns only if it is interrupted.
    void follow_new_slot();
    void start_stream(LogStream& stream);

    FollowSettings settings_;
    Server server_;
    Pump pump_;
    Catalog catalog_{server_, settings_};
    TableWatch tables_{settings_, server_, catalog_, pump_};
};

}  // namespace wipecast::sources
