#pragma once

#include <optional>

#include "broker/core/broker_core.hpp"
#include "tests/simulation/process.hpp"
#include "tests/simulation/stage.hpp"
#include "tests/simulation/store.hpp"

namespace wipecast::sim {

/// Stands in for the broker's driver: it runs the real core between the network and the store.
class Broker {
public:
    explicit Broker(Stage& stage);

    void pause(Duration length) { process_.pause(length); }
    /// It starts again by itself after `downtime`; with `from_backup`, on an older copy of its store if there is one.
    void crash(Duration downtime, bool silently, bool from_backup = false);
    void stall_store(Duration length) { stalled_until_ = std::max(stalled_until_, world_->now() + length); }
    void back_up() { store_.back_up(); }

    [[nodiscard]] bool running() const { return core_.has_value(); }
    /// When its last start, pause or stall ended, or will.
    [[nodiscard]] Time troubled_until() const { return std::max({started_, process_.resumes_at(), stalled_until_}); }
    [[nodiscard]] Status status() { return core_->status(process_.now()); }

private:
    void start(bool new_history);
    void receive(const std::string& route, const std::string& frame);
    void handle(const std::string& route, const std::string& frame);
    void commit_later();
    void accept(const std::vector<Record>& records);
    void carry_out_effects();
    void inspect(const Addressed& reply);

    Stage* stage_;
    World* world_;
    Process process_;
    Store store_;
    BrokerSettings settings_;
    std::optional<BrokerCore> core_;
    std::map<std::string, Secret> senders_;  ///< By route.
    Time started_{};
    Time settles_from_{};
    Time stalled_until_{};
    bool committing_ = false;
    bool restored_ = false;  ///< Its log has gone back in time, and it does not know yet.
};

}  // namespace wipecast::sim
