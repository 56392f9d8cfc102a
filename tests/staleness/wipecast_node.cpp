// One Wipecast node of the staleness check.

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include <wipecast/wipecast.hpp>

#include "tests/staleness/workload.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::staleness {
namespace {

class WipecastNode : public CachingNode {
public:
    explicit WipecastNode(const NodeSetup& setup)
        : report_(setup.report),
          node_({.broker = setup.requests, .name = setup.name, .events = setup.events}),
          cache_(node_, std::string(cached_entity), {.max_stale = setup.setting}),
          follower_([this](const std::stop_token& stop) { follow_tickets(stop); }) {
        if (setup.hears_numbered) hear_numbered();
    }

    Value get(Key key, const std::function<Value()>& load) override {
        return *cache_.get(std::to_string(key), [&](std::string_view) { return load(); });
    }

    void announce(Write write) override {
        Ticket ticket = cache_.invalidate(std::to_string(write.key));
        const std::lock_guard lock(mutex_);
        announced_.push_back({write, std::move(ticket)});
        changed_.notify_one();
    }

private:
    struct Pending {
        Write write;
        Ticket ticket;
        bool accepted = false;
    };

    void hear_numbered() {
        numbered_ = node_.watch(
            {std::string(numbered_entity), std::string(cached_entity)},
            [this](const Event& event) {
                if (event.entity != numbered_entity) return;
                report_({.version = static_cast<Version>(std::stoul(event.key))}, Entry::Kind::applied);
            },
            [this](const Reset&) {
                if (joined_) report_({}, Entry::Kind::reset);
            });
        // A subscription that is confirmed late begins with a reset. No numbered event is sent until we serve.
        if (!node_.wait_fresh(test::patience)) throw Unavailable("the node did not become fresh");
        joined_ = true;
    }

    void follow_tickets(const std::stop_token& stop) {
        std::list<Pending> pending;
        while (!stop.stop_requested()) {
            {
                std::unique_lock lock(mutex_);
                if (pending.empty() && !changed_.wait(lock, stop, [&] { return !announced_.empty(); })) return;
                pending.splice(pending.end(), announced_);
            }
            // The oldest is seen the moment that it settles, and any other step within this time.
            (void)pending.front().ticket.wait(std::chrono::milliseconds(2));
            pending.remove_if([&](Pending& each) { return report_progress(each); });
        }
    }

    /// True once it has settled.
    bool report_progress(Pending& pending) const {
        const Receipt receipt = pending.ticket.receipt();
        if (receipt.state == Receipt::State::refused) throw Unavailable("refused: " + receipt.reason);
        if (receipt.accepted() && !std::exchange(pending.accepted, true)) report_(pending.write, Entry::Kind::accepted);
        if (receipt.settled()) report_(pending.write, Entry::Kind::settled);
        return receipt.settled();
    }

    std::function<void(Write, Entry::Kind)> report_;
    Broadcaster node_;
    Cache<Value> cache_;
    std::atomic<bool> joined_ = false;
    Subscription numbered_;
    std::mutex mutex_;  ///< Guards `announced_`.
    std::condition_variable_any changed_;
    std::list<Pending> announced_;
    std::jthread follower_;
};

}  // namespace
}  // namespace wipecast::staleness

int main(int argc, char** argv) {
    using namespace wipecast::staleness;
    return run_workload(argc, argv, [](const NodeSetup& setup) { return std::make_unique<WipecastNode>(setup); });
}
