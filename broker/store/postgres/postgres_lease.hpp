#pragma once

#include <memory>

#include "broker/store/lease_store.hpp"
#include "broker/store/postgres/high_water_mark.hpp"
#include "broker/store/postgres/schema.hpp"

namespace wipecast::detail::postgres {

/// The seat is the one row of wipecast_store.leader. Whoever looks at it or renews it also checks that the log has
/// not gone back in time.
class PostgresSeat : public SeatStore {
public:
    PostgresSeat(const std::string& url, Millis term, std::shared_ptr<Witness> witness);

    Seat look() override;
    bool take(const std::string& stamp, std::uint64_t token, const std::string& holder) override;
    bool renew(std::uint64_t token) override;
    void release(std::uint64_t token) override;

private:
    void check_past();
    void remake_schema_if_long_gone();

    Connection connection_;
    Millis term_;
    std::shared_ptr<Witness> witness_;
    Instant missing_since_ = never;
};

/// Ends the present term, and makes the next run begin a new history. `why` is one of the lineages of schema.hpp.
void end_history(Connection& connection, const char* why);

}  // namespace wipecast::detail::postgres
