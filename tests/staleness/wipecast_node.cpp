// One Wipecast node of the staleness check.

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <wipecast/asio.hpp>
#include <wipecast/wipecast.hpp>

#include "tests/staleness/workload.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::staleness {
namespace {

namespace asio = boost::asio;

Key key_of(std::string_view text) { return static_cast<Key>(std::stoul(std::string(text))); }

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

    std::optional<std::vector<Value>> get_burst(Way way, const std::vector<Key>& keys,
                                                const BurstLoader& loader) override {
        if (way == Way::get) return std::nullopt;
        std::vector<std::string> texts;
        texts.reserve(keys.size());
        for (const Key key : keys) texts.push_back(std::to_string(key));
        return way == Way::get_many ? get_in_one_batch(texts, loader) : get_on_a_loop(texts, loader);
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

    std::vector<Value> get_in_one_batch(const std::vector<std::string>& keys, const BurstLoader& loader) {
        const auto load = [&](Batch<Value>& batch) {
            std::vector<std::pair<std::string, Version>> rows;
            for (const auto& key : batch.keys()) rows.emplace_back(key, loader.read(key_of(key)));
            std::this_thread::sleep_for(loader.linger);
            for (const auto& [key, version] : rows) batch.put(key, Value{version, Clock::now()});
        };
        std::vector<Value> values;
        for (const auto& value : cache_.get_many(keys, load)) values.push_back(*value);
        return values;
    }

    /// The reads are under way together, so they share loads with each other and with the other thread's.
    std::vector<Value> get_on_a_loop(const std::vector<std::string>& keys, const BurstLoader& loader) {
        asio::io_context loop;
        const auto load = [&](std::string_view key) -> asio::awaitable<Value> {
            const Version version = loader.read(key_of(key));
            asio::steady_timer linger(loop, loader.linger);
            co_await linger.async_wait(asio::use_awaitable);
            co_return Value{version, Clock::now()};
        };
        std::vector<Value> values(keys.size());
        std::size_t answered = 0;
        std::exception_ptr failure;
        for (std::size_t index = 0; index < keys.size(); ++index) {
            const auto take = [&, index](const std::exception_ptr& error, const std::shared_ptr<const Value>& value) {
                if (error) {
                    failure = error;
                } else {
                    values[index] = *value;
                }
                ++answered;
            };
            async_get(cache_, keys[index], load, asio::bind_executor(loop, take));
        }
        loop.run();
        if (answered != keys.size()) throw std::logic_error("the loop ran out of work before each read was answered");
        if (failure) std::rethrow_exception(failure);
        return values;
    }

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
