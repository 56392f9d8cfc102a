#include "tests/simulation/evictor.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace wipecast::sim {
namespace {

std::uint64_t first_number_of(const Job& job) { return job.reset ? job.reset->serial : job.from.value(); }

std::string label_of(const Job& job) {
    if (job.reset) return "a reset of " + job.entity;
    return job.entity + ' ' + std::to_string(job.from.value()) + '-' + std::to_string(job.last().value());
}

}  // namespace

Evictor::Evictor(Stage& stage, Process& process, NodeCore& core, Caches& caches, Step flush)
    : world_(&stage.world), process_(&process), core_(&core), caches_(&caches), flush_(std::move(flush)) {}

Evictor::Lane Evictor::lane_of(const Job& job) const {
    return {core_->session().welcome().history, id_of(job.entity), job.reset.has_value()};
}

void Evictor::wake() {
    if (busy_ || !core_->may_have_eviction()) return;
    busy_ = true;
    process_->after(world_->random().up_to(5us), [this] { take(); });
}

void Evictor::take() {
    const std::optional<Job> eviction = core_->take_eviction(process_->now());
    if (!eviction) {
        busy_ = false;
        flush_();
        return;
    }
    may_be_overtaken_ = false;
    const Duration length = world_->random().skewed(300us);
    process_->after(length, [this, length, job = *eviction, lane = lane_of(*eviction)] {
        evict(job, lane);
        process_->after(length, [this, job] {
            core_->finish_eviction(job, process_->now());
            busy_ = false;
            flush_();
        });
    });
}

void Evictor::evict(const Job& eviction, const Lane& lane) {
    process_->log([&] { return "evicts " + label_of(eviction); });
    const std::uint64_t first = first_number_of(eviction);
    if (first <= evicted_[lane])
        throw Violation(promise::bounded, process_->name() + " evicts " + label_of(eviction) + " again");
    if (first <= heard_[lane] && !may_be_overtaken_) {
        throw Violation(promise::complete,
                        process_->name() + " evicts " + label_of(eviction) + " after its listeners have had it");
    }
    evicted_[lane] = eviction.reset ? first : eviction.last().value();
    caches_->evict(eviction);
}

void Evictor::on_job(const Job& job) {
    std::uint64_t& heard = heard_[lane_of(job)];
    heard = std::max(heard, first_number_of(job));
}

void Evictor::check_not_waiting(EntitySet entities) const {
    if (busy_ || entities.none()) return;
    for (const auto& [entity, stream] : core_->inbox().streams()) {
        if (!stream.started || (!stream.owed && stream.applied == stream.received) || !entities[id_of(entity)])
            continue;
        throw Violation(promise::bounded,
                        process_->name() + " has no listener of " + entity + ", yet leaves it unapplied");
    }
}

}  // namespace wipecast::sim
