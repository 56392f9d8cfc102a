#pragma once

#include <memory>

#include "broker/store/lease_store.hpp"
#include "broker/store/postgres/high_water_mark.hpp"
#include "broker/store/postgres/schema.hpp"

namespace wipecast::detail::postgres {

/// The leader lease is the one row of wipecast_store.leader. Whoever looks at it or renews it also checks that the log
/// has not gone back in time.
class PostgresLease : public LeaseStore {
public:
    PostgresLease(const std::string& url, Millis term_length, std::shared_ptr<HighWaterMark> high_water);

    LeaderLease look() override;
    bool take(const std::string& stamp, std::uint64_t lease_id, const std::string& holder) override;
    bool renew(std::uint64_t lease_id) override;
    void release(std::uint64_t lease_id) override;

private:
    void check_past();
    void remake_schema_if_long_gone();

    Connection connection_;
    Millis term_length_;
    std::shared_ptr<HighWaterMark> high_water_;
    Instant missing_since_ = never;
};

/// Ends the present term, and makes the next run begin a new history. `why` is one of the lineages of schema.hpp.
void end_history(Connection& connection, const char* why);

}  // namespace wipecast::detail::postgres
