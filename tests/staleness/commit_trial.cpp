#include "tests/staleness/commit_trial.hpp"

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "tests/staleness/item_table.hpp"

namespace wipecast::staleness {

// The machine outlives each kill, so no commit is lost without fsync. With it, recovery would sync every file first.
CommitTrial::CommitTrial(const std::vector<Feed>& feeds, CommitSettings settings)
    : settings_(std::move(settings)), database_({"--wal_level=logical", "--fsync=off"}) {
    database_.sql(ItemTable::schema);
    for (const Feed feed : feeds) deployments_.emplace_back(feed, settings_, database_);
    for (Deployment& deployment : deployments_) deployment.wait_until_serving();
    writers_.emplace(database_.url(), settings_.traffic, settings_.seed, [this](std::size_t writer) {
        for (Deployment& deployment : deployments_) deployment.sync(writer);
    });
}

// A writer would wait for ever on a database that an error has left frozen.
CommitTrial::~CommitTrial() { database_.thaw(); }

void CommitTrial::begin(const CommitFault& fault) {
    for (Deployment& deployment : deployments_) deployment.begin(fault);
    if (fault.target != CommitFault::Target::database) return;
    excused_until_ = Clock::time_point::max();
    if (fault.harm == CommitFault::Harm::kill) database_.kill();
    if (fault.harm == CommitFault::Harm::freeze) database_.freeze();
}

void CommitTrial::end(const CommitFault& fault) {
    for (Deployment& deployment : deployments_) deployment.end(fault);
    if (fault.target != CommitFault::Target::database) return;
    if (fault.harm == CommitFault::Harm::kill) database_.start();
    if (fault.harm == CommitFault::Harm::freeze) database_.thaw();
    // The source may be frozen for three bounds yet, and then needs one to give up.
    excused_until_ = Clock::now() + 4 * settings_.bound();
}

void CommitTrial::run(const std::vector<CommitFault>& plan) {
    // Steps at the same time keep this order, so a fault ends before the next on its target begins.
    std::multimap<std::chrono::milliseconds, std::size_t> steps;
    for (std::size_t index = 0; index < plan.size(); ++index) {
        steps.emplace(plan[index].begins, index);
        steps.emplace(plan[index].ends, index);
    }
    fault_spans_.resize(plan.size());
    span_.begins = Clock::now();
    // A slow step, such as the database's recovery, delays the later ones, so that it shortens no fault and no rest.
    std::chrono::milliseconds last_step{};
    for (const auto& [time, index] : steps) {
        supervise_until(Clock::now() + (time - std::exchange(last_step, time)));
        if (time == plan[index].begins) {
            fault_spans_[index].begins = Clock::now();
            begin(plan[index]);
        } else {
            end(plan[index]);
            fault_spans_[index].ends = Clock::now();
        }
    }
    supervise_until(Clock::now() + bounds_of_rest * settings_.bound());
    span_.ends = Clock::now();

    for (Deployment& deployment : deployments_) deployment.wait_until_serving();
    writers_->stop();
    for (Deployment& deployment : deployments_) deployment.stop();
}

CommitVerdict CommitTrial::verdict(Deployment& deployment) const {
    return judge_commits(deployment.reads(), writers_->commits(), deployment.syncs(), settings_.bound());
}

void CommitTrial::supervise_until(Clock::time_point time) {
    do {
        std::this_thread::sleep_until(std::min(time, Clock::now() + std::chrono::milliseconds(50)));
        for (Deployment& deployment : deployments_) deployment.supervise(Clock::now() < excused_until_);
    } while (Clock::now() < time);
}

}  // namespace wipecast::staleness
