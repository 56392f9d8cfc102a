#include "node/delivery/job_delivery.hpp"

namespace wipecast::detail {
namespace {

/// When delivery begins late or anew, `all` and each entity owe a reset, and most listeners need only one of them.
bool hears_joining_reset(const Registration& listener, std::string_view entity) {
    if (entity != built_in::all) return !listener.every;
    return listener.kind != Registration::Kind::on || is_built_in(listener.entities.front());
}

}  // namespace

JobDelivery::JobDelivery(const Job& job, const ListenerMap& map)
    : map_(&map),
      version_(map.version()),
      listeners_(map.listeners_of(job.entity)),
      // A second try is for one event, since the listeners that had it the first time are left out.
      count_(job.reset || !job.only.empty() ? 1 : job.batch.last() - job.from + 1) {
    std::erase_if(listeners_, [&](const std::shared_ptr<Registration>& listener) {
        if (!job.only.empty() && !listener->is_among(job.only)) return true;
        return job.reset && job.reset->only_joining && !hears_joining_reset(*listener, job.entity);
    });
}

}  // namespace wipecast::detail
