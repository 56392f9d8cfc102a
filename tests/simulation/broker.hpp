#pragma once

#include <deque>
#include <optional>

#include "broker/core/run_controller.hpp"
#include "tests/simulation/process.hpp"
#include "tests/simulation/promises/bounded.hpp"
#include "tests/simulation/promises/pace.hpp"
#include "tests/simulation/promises/register.hpp"
#include "tests/simulation/stage.hpp"

namespace wipecast::sim {

/// Stands in for a broker's driver: it runs the real RunController between the network and the store.
/// How the store is reached is for LoneBroker and GroupBroker to say.
class Broker {
public:
    virtual ~Broker() = default;
    Broker(const Broker&) = delete;
    Broker& operator=(const Broker&) = delete;
    Broker(Broker&&) = delete;
    Broker& operator=(Broker&&) = delete;

    void set_guards(const std::vector<Guard>& guards);
    [[nodiscard]] bool paused() const { return process_.paused(); }
    void pause(Duration length) {
        process_.pause(length);
        if (pace_) pace_->on_pause();
    }
    /// It starts again by itself after `downtime`.
    virtual void crash(Duration downtime, bool silently) = 0;
    virtual void stall_store(Duration length) = 0;

    [[nodiscard]] bool running() const { return running_; }
    /// It has a run under way, and may call its core.
    [[nodiscard]] virtual bool serves() const { return in_run_; }
    /// When its last start, pause or trouble with the store ended, or will.
    [[nodiscard]] virtual Time troubled_until() const { return std::max(started_, process_.resumes_at()); }
    /// Checks what it says of durable nodes.
    Status status();
    /// Checks what the log says of durable nodes. It finds nothing once the store has gone on without this run.
    LogFindings latest_events();
    [[nodiscard]] std::size_t stragglers_held() const { return runs_->core()->stragglers_held(); }
    [[nodiscard]] std::size_t address() const { return address_; }

protected:
    /// All the changes to the register that the store lacked at one time.
    struct DurableWrite {
        DurableChanges changes{};
        std::uint64_t version = 0;
        std::uint64_t number = 0;  ///< How many commits of this run have had changes.
    };

    Broker(Stage& stage, std::string name);

    virtual void handle(const std::string& route, NodeMessage message) = 0;
    /// Sees to it that `uncommitted_` and `unstored_` are committed.
    virtual void commit_later() = 0;
    /// Sees to it that the store begins this run, and then calls `on_run_begun`.
    virtual void begin_run(const RunStart& start) = 0;
    virtual void set_alarm() = 0;

    /// The process starts. `election` is null for a broker with a store of its own.
    void boot(Election* election, bool new_history);
    /// Drops the RunController too. If the host vanishes, nobody is told.
    void close_sockets(bool silently);
    void halt(bool silently);
    // Each of these three passes its input on, and leaves the effects to the caller.
    /// False if the term has ended meanwhile.
    bool on_run_begun(const RecoveredLog& log);
    void on_message(const std::string& route, NodeMessage message);
    void on_committed(const std::vector<Record>& records, const DurableWrite& durables);
    void carry_out_effects();
    /// The last input showed that the log has gone back in time.
    [[nodiscard]] bool found_past_lost() const { return runs_->effects().begin_run.value_or(RunStart()).new_history; }
    /// False once the store has gone back in time or on to another run. Nothing that this run appends can land then.
    [[nodiscard]] bool has_the_store() const { return stage_->store.run() == run_; }

    Stage* stage_;
    World* world_;
    Process process_;
    BrokerSettings settings_;
    std::unique_ptr<RunController> runs_;  ///< Null while its sockets are closed.
    std::uint64_t run_ = 0;                ///< The run that the store has been asked for; 0 if there is none.
    std::deque<Record> uncommitted_;
    DurableWrite unstored_;
    Position keep_from_ = 0;  ///< From the latest commit.
    bool committing_ = false;
    Time started_{};

private:
    void receive(const std::string& route, const std::string& frame);
    void abandon_run();
    void take_commit(Commit commit);
    void send(RunEffects& effects);
    void accept(const std::vector<Record>& records);
    void check_log(Position accepted) const;
    void inspect(const Addressed& reply);

    std::size_t address_;
    bool running_ = false;
    bool in_run_ = false;                    ///< The store has begun `run_`.
    std::map<std::string, Secret> senders_;  ///< By route.
    std::map<Secret, std::uint64_t> revisions_;
    std::shared_ptr<const Rights> rights_;
    std::shared_ptr<const Rights> rights_without_users_;
    SilentNodeCheck silent_nodes_;
    std::optional<RegisterCheck> register_;
    std::optional<PaceCheck> pace_;
    Time settles_from_{};
};

}  // namespace wipecast::sim
