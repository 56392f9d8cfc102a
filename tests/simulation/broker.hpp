#pragma once

#include <deque>
#include <optional>

#include "broker/core/broker_core.hpp"
#include "tests/simulation/process.hpp"
#include "tests/simulation/promises/bounded.hpp"
#include "tests/simulation/stage.hpp"

namespace wipecast::sim {

/// Stands in for a broker's driver: it runs the real core between the network and the store.
/// When there is a core, and how the store is reached, is for LoneBroker and GroupBroker to say.
class Broker {
public:
    virtual ~Broker() = default;
    Broker(const Broker&) = delete;
    Broker& operator=(const Broker&) = delete;
    Broker(Broker&&) = delete;
    Broker& operator=(Broker&&) = delete;

    void pause(Duration length) { process_.pause(length); }
    /// It starts again by itself after `downtime`.
    virtual void crash(Duration downtime, bool silently) = 0;
    virtual void stall_store(Duration length) = 0;

    [[nodiscard]] bool running() const { return running_; }
    /// It has a core, and may call it.
    [[nodiscard]] virtual bool serves() const { return core_.has_value(); }
    /// When its last start, pause or trouble with the store ended, or will.
    [[nodiscard]] virtual Time troubled_until() const { return std::max(started_, process_.resumes_at()); }
    [[nodiscard]] Status status() { return core_->status(process_.now()); }
    [[nodiscard]] std::size_t stragglers_held() const { return core_->stragglers_held(); }
    [[nodiscard]] std::size_t address() const { return address_; }

protected:
    Broker(Stage& stage, std::string name);

    virtual void handle(const std::string& route, NodeMessage message) = 0;
    /// Sees to it that `uncommitted_` is committed.
    virtual void commit_later() = 0;
    virtual void on_past_lost() = 0;
    virtual void set_alarm() = 0;

    /// The process starts, with no core yet.
    void boot();
    /// Drops the core too. If the host vanishes, nobody is told.
    void close_sockets(bool silently);
    void halt(bool silently);
    /// Makes the core of `settings_.run`.
    void begin_core(RecoveredLog log);
    void give_to_core(const std::string& route, NodeMessage message);
    void on_committed(const std::vector<Record>& records);
    void carry_out_effects();
    void send(const std::string& route, const BrokerMessage& message);
    /// False once the store has gone back in time or on to another run. Nothing that this run appends can land then.
    [[nodiscard]] bool has_the_store() const { return stage_->store.run() == settings_.run; }

    Stage* stage_;
    World* world_;
    Process process_;
    BrokerSettings settings_;
    std::optional<BrokerCore> core_;
    std::deque<Record> uncommitted_;
    bool committing_ = false;
    Time started_{};

private:
    void receive(const std::string& route, const std::string& frame);
    void accept(const std::vector<Record>& records);
    void check_log(Position accepted) const;
    void inspect(const Addressed& reply);

    std::size_t address_;
    bool running_ = false;
    bool listening_ = false;
    std::map<std::string, Secret> senders_;  ///< By route.
    std::map<Secret, std::uint64_t> revisions_;
    std::shared_ptr<const Rights> rights_;
    SilentNodeCheck silent_nodes_;
    Time settles_from_{};
};

}  // namespace wipecast::sim
