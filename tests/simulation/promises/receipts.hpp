#pragma once

// Promise 3: which events have settled, and that they do so in time. What follows from that is in freshness.hpp.

#include "node/core/chunk_outcome.hpp"
#include "tests/simulation/stage.hpp"

namespace wipecast::sim {

/// Follows one node's tickets, and tells the ledger and the database as each settles.
class Tickets {
public:
    Tickets(Stage& stage, std::string name, Secret secret) : stage_(&stage), name_(std::move(name)), secret_(secret) {}

    void add(const Write& write, Claim claim);
    void on_sent(const Announce& announce);
    /// The core has said that some outcomes changed.
    void look();

    [[nodiscard]] bool empty() const { return open_.empty(); }
    /// How many events the outbox still holds one by one.
    [[nodiscard]] std::size_t held() const;

private:
    struct Open {
        Write write{};
        Claim claim{};
        std::uint64_t sent_before = 0;  ///< Its chunk has a higher id.
        bool accepted = false;
    };
    struct Candidate {
        EntityId entity = 0;
        std::size_t index = 0;
    };

    /// The accepted events that could be this ticket's, oldest first. A ticket does not show its chunk.
    [[nodiscard]] std::vector<Candidate> candidates(const Open& ticket) const;
    void on_settled(const Open& ticket);

    Stage* stage_;
    std::string name_;
    Secret secret_;
    std::uint64_t last_sent_ = 0;
    std::vector<Open> open_;
};

/// The broker sends these receipts now. `excused_until` is when its wait after starting, or its last pause, ended.
void check_settled_in_time(const Ledger& ledger, Secret announcer, const Settled& settled, Duration lease,
                           Time excused_until, Time now);

}  // namespace wipecast::sim
