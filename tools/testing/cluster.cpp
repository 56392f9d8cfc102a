#include <list>
#include <mutex>
#include <string>
#include <tuple>

#include <wipecast/broker.hpp>
#include <wipecast/error.hpp>
#include <wipecast/testing.hpp>
#include <wipecast/text.hpp>

#include "broker/runtime/driver.hpp"
#include "lib/os/random.hpp"
#include "lib/text/utf8.hpp"
#include "node/api/node_access.hpp"
#include "node/runtime/node.hpp"

namespace wipecast::testing {
namespace {

void await_freshness(const Broadcaster& node) {
    constexpr std::chrono::seconds patience{30};
    if (node.wait_fresh(patience) || NodeAccess::of(node)->closing()) return;
    throw Unavailable("node " + detail::quote(node.name()) + " is not fresh after " + format_duration(patience) +
                          "; is one of its listeners stuck?",
                      Code::timed_out);
}

}  // namespace

struct Cluster::State {
    // The address differs between clusters because Broadcaster::instance tells its nodes apart by that.
    explicit State(const ClusterOptions& options)
        : broker({.listen = "inproc://wipecast.testing." + std::to_string(detail::random_id()),
                  .lease = options.lease,
                  .context = context},
                 detail::EarlierBroker::none) {}

    void set_cut_off(const Broadcaster& node, bool cut_off) const {
        detail::Node& inner = *NodeAccess::of(node);
        if (inner.brokers() != broker.endpoint()) {
            throw UsageError("node " + detail::quote(node.name()) +
                             " is not of this cluster; make it with the cluster's join or options");
        }
        inner.set_cut_off(cut_off);
    }

    Context context;
    detail::BrokerDriver broker;
    std::mutex mutex;  ///< Guards `nodes`.
    std::list<Broadcaster> nodes;
};

Cluster::Cluster(const ClusterOptions& options) : state_(std::make_unique<State>(options)) {}

Cluster::~Cluster() {
    // A listener of one node may use another, so all stop before any is destroyed.
    for (Broadcaster& node : state_->nodes) node.close(std::chrono::milliseconds::zero());
    for (const Broadcaster& node : state_->nodes) NodeAccess::of(node)->release();
    if (state_->broker.inherited()) std::ignore = state_.release();
}

Broadcaster& Cluster::join(const Options& options) {
    std::unique_lock lock(state_->mutex);
    Broadcaster& node = state_->nodes.emplace_back(this->options(options));
    lock.unlock();
    await_freshness(node);
    return node;
}

Options Cluster::options(Options base) const {
    base.broker = state_->broker.endpoint();
    base.context = state_->context;
    base.events.clear();
    base.secret_key.clear();
    base.broker_key.clear();
    return base;
}

void Cluster::cut_off(Broadcaster& node) { state_->set_cut_off(node, true); }

void Cluster::reconnect(Broadcaster& node) {
    state_->set_cut_off(node, false);
    await_freshness(node);
}

}  // namespace wipecast::testing
