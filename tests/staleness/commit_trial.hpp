#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "tests/staleness/deployment.hpp"
#include "tests/staleness/writers.hpp"
#include "tests/support/postgres_process.hpp"

namespace wipecast::staleness {

/// Writers that only commit to one PostgreSQL, and contestants that cache it. Each fault strikes them all at once.
/// Errors: those of Deployment.
class CommitTrial {
public:
    /// Returns once every node is serving, and the writers have begun.
    CommitTrial(const std::vector<Feed>& feeds, CommitSettings settings);
    ~CommitTrial();
    CommitTrial(const CommitTrial&) = delete;
    CommitTrial& operator=(const CommitTrial&) = delete;
    CommitTrial(CommitTrial&&) = delete;
    CommitTrial& operator=(CommitTrial&&) = delete;

    void begin(const CommitFault& fault);
    void end(const CommitFault& fault);
    /// Begins and ends each fault on time, rests, waits until every node is serving, and stops all the contestants.
    void run(const std::vector<CommitFault>& plan);

    [[nodiscard]] std::deque<Deployment>& deployments() { return deployments_; }
    /// On all that has happened so far.
    [[nodiscard]] CommitVerdict verdict(Deployment& deployment) const;
    /// After `run`: when it began and ended, and when each fault of the plan was really in force.
    [[nodiscard]] Span span() const { return span_; }
    [[nodiscard]] const std::vector<Span>& fault_spans() const { return fault_spans_; }
    /// The times of `run` at which no fault had been in force for `recovery`.
    [[nodiscard]] std::vector<Span> between_faults(Clock::duration recovery) const {
        return spans_between(fault_spans_, span_, recovery);
    }

private:
    void supervise_until(Clock::time_point time);

    CommitSettings settings_;
    test::PostgresProcess database_;
    Clock::time_point excused_until_;  ///< A source may give up for want of the database until then.
    std::deque<Deployment> deployments_;
    std::optional<Writers> writers_;
    Span span_;
    std::vector<Span> fault_spans_;
};

}  // namespace wipecast::staleness
