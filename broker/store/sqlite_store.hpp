#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "broker/store/sqlite.hpp"
#include "broker/store/store.hpp"
#include "broker/store/store_file.hpp"

namespace wipecast::detail {

/// A row for each batch, in one file. docs/operations.md describes the format.
class SqliteStore : public Store {
public:
    explicit SqliteStore(const BrokerOptions& options);

    RecoveredLog begin_run(const RunStart& start) override;
    void commit(const Commit& commit) override;
    void end_run() override;
    [[nodiscard]] bool durable() const override { return true; }
    std::uint64_t size_bytes() override { return file_.size_bytes(); }

private:
    /// Runs `work`, and words its errors for an operator.
    template <typename Work>
    void explained(const Work& work);
    void create_or_check();
    [[nodiscard]] RecoveredLog read_log();
    [[nodiscard]] bool machine_crash_may_have_lost_commits();
    void record_start(const RunStart& start, RecoveredLog& log);
    void append(const std::vector<Record>& records);
    void read_durables(RecoveredLog& log);
    /// False if the file has that format or a later one already.
    bool raise_format(std::uint32_t format);
    void write_durables(const DurableChanges& changes);
    void forget(const Forgetting& forgetting);
    void add_failures(const Commit& commit);
    void give_back_free_pages();

    StoreFile file_;
    Sync sync_;
    std::uint64_t commit_bytes_;
    std::optional<sqlite::Database> database_;
    std::chrono::steady_clock::time_point next_vacuum_{};
};

}  // namespace wipecast::detail
