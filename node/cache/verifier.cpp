#include "node/cache/verifier.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <wipecast/error.hpp>

namespace wipecast::detail {

void Verifier::set(double share, Equal equal) {
    if (std::isnan(share) || share < 0 || share > 1)
        throw InvalidInput("verify takes a share of the hits, from 0 to 1");
    auto other = std::make_shared<const Equal>(std::move(equal));
    const std::lock_guard lock(mutex_);
    equal_.swap(other);
    threshold_ = static_cast<std::uint64_t>(std::ldexp(share, 63));
}

bool Verifier::differs(const void* cached, const void* loaded) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Equal> equal = equal_;
    lock.unlock();
    const bool differs = loaded == nullptr || !(*equal)(cached, loaded);
    ++verified_;
    return differs;
}

void Verifier::suspect(std::string_view key, std::uint64_t generation, Instant now) {
    const std::lock_guard lock(mutex_);
    const auto known = suspects_.find(key);
    if (known == suspects_.end()) {
        if (suspects_.size() < max_suspects) suspects_.emplace(key, Wait{generation, now});
    } else if (known->second.generation < generation) {
        known->second = {generation, now};
    }
}

void Verifier::restart_waits(Instant from) {
    const std::lock_guard lock(mutex_);
    for (auto& [key, wait] : suspects_) wait.since = std::max(wait.since, from);
}

std::vector<Verifier::Suspect> Verifier::take_due(Duration grace, Instant now) {
    const auto is_due = [&](const auto& suspect) { return now - suspect.second.since >= grace; };
    std::vector<Suspect> due;
    const std::lock_guard lock(mutex_);
    for (const auto& suspect : suspects_) {
        if (is_due(suspect)) due.push_back({suspect.first, suspect.second.generation});
    }
    std::erase_if(suspects_, is_due);
    return due;
}

}  // namespace wipecast::detail
