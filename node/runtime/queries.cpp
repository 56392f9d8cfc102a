#include "node/runtime/queries.hpp"

#include <algorithm>
#include <iterator>

namespace wipecast::detail {

std::uint64_t Queries::open() {
    answers_[++last_id_].last = false;
    return last_id_;
}

void Queries::on_report(Report report) {
    const auto found = answers_.find(report.id);
    if (found == answers_.end() || found->second.last || found->second.part != report.part) return;
    Report& answer = found->second;
    if (answer.part++ == 0) {
        answer.broker = std::move(report.broker);
        answer.refusal = std::move(report.refusal);
        answer.code = report.code;
        answer.events = std::move(report.events);
        answer.search = std::move(report.search);
    }
    std::ranges::move(report.nodes, std::back_inserter(answer.nodes));
    std::ranges::move(report.lost, std::back_inserter(answer.lost));
    std::ranges::move(report.failures, std::back_inserter(answer.failures));
    std::ranges::move(report.sources, std::back_inserter(answer.sources));
    answer.last = report.last;  // Only now, so that a failed allocation leaves no short answer.
}

}  // namespace wipecast::detail
