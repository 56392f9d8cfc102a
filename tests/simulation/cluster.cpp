#include "tests/simulation/cluster.hpp"

#include <utility>

#include "tests/simulation/promises/bounded.hpp"
#include "tests/simulation/promises/laggards.hpp"

namespace wipecast::sim {

Cluster::Cluster(World& world, Mix mix) : stage_{.world = world, .mix = std::move(mix)} {
    stage_.safe_count = [this](EntityId entity) {
        std::size_t count = stage_.ledger.events(entity).size();
        for (const std::unique_ptr<Node>& node : nodes_) count = std::min(count, node->first_lacking(entity));
        return count;
    };
    if (stage_.mix.brokers == 1) {
        lone_ = std::make_unique<LoneBroker>(stage_);
        return;
    }
    while (group_.brokers.size() < stage_.mix.brokers) {
        group_.brokers.push_back(std::make_unique<GroupBroker>(stage_, group_));
    }
}

Broker* Cluster::leader() {
    if (lone_ && lone_->serves()) return lone_.get();
    for (const std::unique_ptr<GroupBroker>& broker : group_.brokers) {
        if (broker->serves()) return broker.get();
    }
    return nullptr;
}

Node& Cluster::join(Role role, const std::string& durable_name) {
    Node& node = *nodes_.emplace_back(std::make_unique<Node>(stage_, nodes_.size() + 1, role, durable_name));
    if (role == Role::sheltered && durable_name.empty()) sheltered_ = &node;
    return node;
}

void Cluster::run_for(Duration length) {
    run_until([] { return false; }, std::max(length, Duration::zero()));
}

bool Cluster::run_until(const std::function<bool()>& done, Duration limit) {
    const Time deadline = stage_.world.now() + limit;
    while (!done()) {
        if (!stage_.world.step(deadline)) return done();
        check();
    }
    return true;
}

void Cluster::check_laggards() {
    Broker* broker = leader();
    if (broker == nullptr || broker->paused()) return;
    laggards_due_ = stage_.world.now() + stage_.mix.lease();
    const LogFindings findings = broker->latest_events();
    for (const std::unique_ptr<Node>& node : nodes_) {
        check_named_in_log(stage_.world, stage_.ledger, findings, node->name(), false,
                           [&](EntityId entity, std::size_t index) { return node->lags(entity, index); });
    }
}

void Cluster::check() {
    for (const std::unique_ptr<Node>& node : nodes_) node->check();
    if (stage_.world.now() >= laggards_due_) check_laggards();
    if (sheltered_ != nullptr && std::exchange(timed_through_, stage_.ledger.position()) < stage_.ledger.position()) {
        stage_.world.after(prompt, [this] { check_sheltered_node(); });
    }
}

Time Cluster::calm_from(const Broker& broker) const {
    // After trouble at the broker, a node needs a lease to notice.
    return broker.troubled_until() + stage_.mix.lease() + round_of_dials();
}

void Cluster::check_sheltered_node() {
    const Broker* broker = leader();
    if (broker == nullptr) return;
    const Time calm = calm_from(*broker);
    if (stage_.world.now() < calm + prompt) return;
    for (const Hearing* hearing : sheltered_->hearings()) {
        check_not_slowed(stage_.ledger, *hearing, stage_.mix.broker.longest_hold(), calm, stage_.world.now());
        stage_.world.saw(sheltered_->link().has_one_port() ? Seen::deliveries_without_broadcasts
                                                           : Seen::prompt_deliveries);
    }
}

Time Cluster::group_calm_from() const {
    Time over = std::max(stage_.world.now(), stage_.shared_store.down_until());
    for (const std::unique_ptr<GroupBroker>& broker : group_.brokers) over = std::max(over, broker->troubled_until());
    // Half a term for a request to time out, and one to wait for the lease, with a little over for looks and drift.
    return over + (stage_.mix.term * 7 / 4);
}

Time Cluster::heal() {
    stage_.healed = true;
    Time over = std::max(stage_.world.now(), stage_.network.heal());
    over = std::max(over, lone_ ? lone_->troubled_until() : group_calm_from());
    sourced_.heal();
    // A follower may be stalled, and a commit invisible, for this long.
    if (stage_.mix.followers > 0) over = std::max(over, stage_.world.now() + 3 * stage_.mix.lease());
    for (const std::unique_ptr<Node>& node : nodes_) {
        over = std::max(
            {over, node->process().resumes_at(), node->dispatcher().troubled_until(), node->caches().troubled_until()});
    }
    return over;
}

std::vector<Node*> Cluster::open_nodes() {
    std::vector<Node*> open;
    for (const std::unique_ptr<Node>& node : nodes_) {
        if (node->open()) open.push_back(node.get());
    }
    return open;
}

}  // namespace wipecast::sim
