#pragma once

#include <memory>
#include <span>
#include <string>

#include "broker/store/postgres/high_water_mark.hpp"
#include "broker/store/postgres/log_reader.hpp"
#include "broker/store/postgres/schema.hpp"
#include "broker/store/store.hpp"

namespace wipecast::detail::postgres {

/// A row for each batch, in a schema that several brokers share. Each write is one statement, so a frozen leader holds
/// no lock, and each counts only while the run's lease id holds the leader lease. docs/failover.md describes the
/// format.
class PostgresStore : public Store {
public:
    /// Throws StoreUnreachable if waiting may help, and otherwise Unavailable.
    explicit PostgresStore(const BrokerOptions& options);

    bool idle(bool in_run) override;
    RecoveredLog begin_run(const RunStart& start) override;
    void commit(const Commit& commit) override;
    void end_run() override {}
    [[nodiscard]] bool durable() const override { return true; }
    std::uint64_t size_bytes() override { return size_bytes_; }
    std::unique_ptr<LeaseStore> open_lease_store() override;

private:
    /// Returns why it began a new history unasked, if it did.
    std::string record_start(const RunStart& start);
    void append(std::span<const Record> records, const Commit& commit);
    void forget(const Forgetting& forgetting, const Commit& commit);
    void add_failures(const Commit& commit);
    void write_durables(const DurableChanges& changes);
    /// Asks the database at most once a second. Never throws.
    void measure_size();
    void expect_written(const Rows& rows) const;

    std::string url_;
    Millis term_length_;
    Connection connection_;
    LogReader reader_;
    std::shared_ptr<HighWaterMark> high_water_ = std::make_shared<HighWaterMark>();

    // The state of the store after the last write that we know to have landed.
    RunStart run_;
    Position first_kept_ = 0;
    Position position_ = 0;
    std::uint64_t last_failure_ = 0;
    bool has_durable_table_ = false;
    std::uint64_t durable_writes_ = 0;

    std::uint64_t size_bytes_ = 0;
    Instant size_due_ = long_ago;
};

}  // namespace wipecast::detail::postgres
