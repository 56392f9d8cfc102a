#pragma once

#include "tests/simulation/dispatcher.hpp"
#include "tests/simulation/promises/receipts.hpp"

namespace wipecast::sim {

/// Stands in for a Broadcaster and its driver: it runs the real core and listener map over a simulated link.
class Node {
public:
    /// With a `durable_name` it is durable, and its listeners purge the outside cache of that name.
    Node(Stage& stage, std::uint64_t id, Role role, std::string durable_name);

    // What its application does. Registering returns in a later step, at the barrier.
    void on(EntityId entity);
    void watch(EntitySet entities);
    void watch_every();
    /// Nothing happens if it has one already.
    void add_cache(EntityId entity);
    /// Nothing happens to a registration that has not returned, or to a cache during a read.
    void unregister(std::size_t which);
    /// Commits to the database, and then announces.
    Claim write(const Write& write) { return announce(stage_->database.commit(write)); }
    Claim announce(const Write& write);
    void announce_forbidden(std::size_t count);
    /// `on_done` is called with the final receipt.
    Claim sync(EntitySet entities, ReceiptHandler on_done);
    /// Nothing happens unless it is open.
    void use_core(const std::function<void(NodeCore&)>& use);
    void read(EntityId entity, KeyId key);
    void close(Duration drain_timeout);

    /// What the driver does after a failed allocation.
    void run_out_of_memory();
    void crash();
    /// Checks the promises, unless nothing that they speak of has changed.
    void check();

    [[nodiscard]] bool open() const { return !crashed_ && !core_.closing(); }
    [[nodiscard]] bool crashed() const { return crashed_; }
    [[nodiscard]] bool observer() const { return role_ == Role::observer; }
    [[nodiscard]] bool sheltered() const { return role_ == Role::sheltered; }
    /// It has a session, has had all its subscriptions confirmed, and is fresh for them unless it observes.
    [[nodiscard]] bool ready();
    [[nodiscard]] bool fresh(EntityId entity) { return open() && fresh_until(entity) > world_->now(); }
    [[nodiscard]] EntitySet entities() const;
    [[nodiscard]] bool watches_every() const { return core_.subscriber().every(); }
    /// The index of the oldest event that one of its listeners is fresh without; SIZE_MAX if there is none.
    [[nodiscard]] std::size_t first_lacking(EntityId entity);
    /// One of its listeners was fresh without the event, so a broker knew of the node, and it still lacks the event.
    [[nodiscard]] bool lags(EntityId entity, std::size_t index);
    [[nodiscard]] const std::string& name() const { return settings_.identity.name; }
    [[nodiscard]] const std::string& durable_name() const { return durable_name_; }
    [[nodiscard]] std::size_t registrations() const { return registered_.size(); }
    [[nodiscard]] std::vector<const Hearing*> hearings();

    [[nodiscard]] Process& process() { return process_; }
    [[nodiscard]] Link& link() { return *link_; }
    [[nodiscard]] Dispatcher& dispatcher() { return dispatcher_; }
    [[nodiscard]] const Caches& caches() const { return caches_; }
    [[nodiscard]] bool awaits_sync() const { return syncs_ > 0; }
    [[nodiscard]] Secret secret() const { return settings_.secret; }
    [[nodiscard]] const Tickets& tickets() const { return tickets_; }

private:
    struct Registered {
        std::shared_ptr<Registration> registration{};
        EntitySet entities{};  ///< With the built-in ones.
        EntityId own = 0;      ///< Of `on` or a cache.
        Instant began = long_ago;
        bool waits = true;
        bool returned = false;
        PerEntity<std::size_t> fresh_without{};  ///< How many events there were when it was last both fresh and behind.
    };

    void add(Registration::Kind kind, EntitySet named, EntityId own = 0);
    void look_at_barriers();
    [[nodiscard]] bool passes_barrier(const Registered& waiter);
    void on_registered(Registered& registered);

    void on_input();
    void turn();
    void flush();
    void carry_out_effects();
    void inspect(const NodeMessage& message);
    void on_closed();

    [[nodiscard]] Time fresh_until(EntityId entity);
    [[nodiscard]] EntitySet heard_only_by_caches() const;
    [[nodiscard]] Time fresh_until(const Registered& listener, EntityId entity);
    void check_listener(Registered& listener);

    Stage* stage_;
    World* world_;
    Role role_;
    std::string durable_name_;
    Process process_;
    Link* link_;
    NodeSettings settings_;
    NodeEffects effects_;
    NodeCore core_;
    ListenerMap listeners_;
    Caches caches_;
    Evictor evictor_;
    Dispatcher dispatcher_;
    Tickets tickets_;
    std::vector<Registered> registered_;
    std::set<std::uint64_t> forbidden_chunks_;
    std::size_t syncs_ = 0;  ///< How many of these are not final.
    std::vector<std::shared_ptr<ChunkOutcome>> sync_outcomes_;

    bool link_up_ = false;
    bool turn_due_ = false;
    Time barriers_due_at_{};
    bool crashed_ = false;
    std::uint64_t checked_ledger_ = 0;
    std::uint64_t checked_steps_ = 0;
};

}  // namespace wipecast::sim
