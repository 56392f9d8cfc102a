#pragma once

#include <memory>

#include "broker/core/leadership.hpp"
#include "tests/simulation/broker.hpp"
#include "tests/simulation/store_link.hpp"

namespace wipecast::sim {

struct Group;

/// One of several brokers on a shared store. It stands in for the Elector too, and runs the real Leadership.
class GroupBroker final : public Broker, private Election {
public:
    GroupBroker(Stage& stage, Group& group);

    void crash(Duration downtime, bool silently) override;
    /// A planned stop, which hands the lease over. It starts again by itself after `downtime`.
    void stop(Duration downtime);
    void stall_store(Duration length) override { store_link_.stall(length); }
    [[nodiscard]] StoreLink& store_link() { return store_link_; }

    [[nodiscard]] bool serves() const override { return Broker::serves() && leads(); }
    [[nodiscard]] Time troubled_until() const override;

private:
    void handle(const std::string& route, NodeMessage message) override;
    void commit_later() override;
    void begin_run(const RunStart& start) override;
    void set_alarm() override;

    std::uint64_t lease_id(Instant now) override { return leadership_.held_lease(now); }
    Instant leads_until() override;
    Standing standing(Instant now) override;

    void start();
    void go_down(Duration downtime, bool silently);
    /// What it would be told if it asked now, paused or not.
    [[nodiscard]] bool leads() const { return running() && Leadership(leadership_).held_lease(process_.now()) != 0; }
    void turn();
    void ask_for_lease(Leadership::Request request);
    [[nodiscard]] bool change_lease(Leadership::Request request, const std::string& stamp, Holder holder,
                                    Millis term_length);
    void after_lease_answer(Leadership::Request request);
    void note_other_leaders();

    void serve_run(const RecoveredLog& log);
    /// Makes a step that does nothing once `run` is over.
    [[nodiscard]] Step during(std::uint64_t run, Step step);
    /// Makes the answer to a write that the store refused: to try again after a while.
    [[nodiscard]] Step after_a_pause(Step try_again);
    [[nodiscard]] Holder holder() const { return {.process = process_id_, .take = leadership_.takes()}; }

    Group* group_;
    StoreLink store_link_;
    std::uint64_t process_id_ = 0;
    Millis term_length_{};
    Leadership leadership_{term_length_};
    Holder run_holder_;    ///< The take under which `run_` began.
    bool asking_ = false;  ///< A request about the lease is out.
    std::optional<Duration> stopping_for_;
    Time back_at_{};
};

struct Group {
    std::vector<std::unique_ptr<GroupBroker>> brokers{};
    std::map<std::uint64_t, const GroupBroker*> runs{};  ///< Who served each.
    std::string two_leaders{};                           ///< How two first led at once; empty if none have.
};

}  // namespace wipecast::sim
