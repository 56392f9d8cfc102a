#include "tests/simulation/promises/receipts.hpp"

#include <set>
#include <utility>

#include "lib/wire/stragglers.hpp"
#include "tests/simulation/process.hpp"

namespace wipecast::sim {

void Tickets::add(const Write& write, Claim claim) {
    open_.push_back({.write = write, .claim = std::move(claim), .sent_before = last_sent_});
}

void Tickets::on_sent(const Announce& announce) { last_sent_ = std::max(last_sent_, announce.chunks.back().id); }

std::size_t Tickets::held() const {
    return std::ranges::count_if(open_, [](const Open& ticket) {
        return !ticket.claim.outcome->follows && ticket.claim.outcome->state == Receipt::State::queued;
    });
}

std::vector<Tickets::Candidate> Tickets::candidates(const Open& ticket) const {
    const Write& write = ticket.write;
    const bool collapsed = ticket.claim.outcome->follows != nullptr;
    const std::size_t offset = collapsed ? 0 : ticket.claim.index;
    std::vector<Candidate> found;
    for (const Ledger::Acceptance& chunk : stage_->ledger.chunks_of(secret_)) {
        if (chunk.chunk <= ticket.sent_before || offset >= chunk.count) continue;
        if (chunk.entity != write.entity && !(collapsed && chunk.entity == all)) continue;
        const Ledger::Entry& event = stage_->ledger.events(chunk.entity)[chunk.first + offset];
        if (collapsed || write.reset ? event.code == reset_code : event.key == key_names[write.key]) {
            found.push_back({chunk.entity, chunk.first + offset});
        }
    }
    return found;
}

void Tickets::look() {
    std::erase_if(open_, [&](Open& ticket) {
        const ChunkOutcome& outcome = ticket.claim.outcome->latest();
        if (outcome.accepted && !std::exchange(ticket.accepted, true) && candidates(ticket).empty()) {
            throw Violation(promise::durability, name_ + " holds write " + std::to_string(ticket.write.version) +
                                                     " to be accepted, but no store has committed it");
        }
        if (outcome.state == Receipt::State::refused) {
            throw Violation(promise::liveness,
                            "a valid announcement of " + name_ + " was refused: " + outcome.reason.text);
        }
        if (outcome.state == Receipt::State::settled) on_settled(ticket);
        return outcome.is_final();
    });
}

void Tickets::on_settled(const Open& ticket) {
    World& world = stage_->world;
    world.log(name_, [&] { return "write " + std::to_string(ticket.write.version) + " has SETTLED"; });
    stage_->database.settled.raise(ticket.write);
    // Applying an event implies the earlier ones of its entity, so the oldest candidate is safe, unless the ticket
    // may have followed a reset of either its own entity or `all`.
    const std::vector<Candidate> events = candidates(ticket);
    const Candidate& oldest = events.at(0);
    if (std::ranges::all_of(events, [&](const Candidate& event) { return event.entity == oldest.entity; })) {
        stage_->ledger.settle(oldest.entity, oldest.index);
    }

    const Receipt receipt = ticket.claim.outcome->receipt(ticket.claim.index);
    if (ticket.claim.outcome->follows) world.saw(Seen::collapses);
    if (receipt.stragglers.empty()) world.saw(receipt.detailed ? Seen::clean_receipts : Seen::undetailed_receipts);
    for (const Straggler& node : receipt.stragglers) {
        world.saw(node.outcome == Straggler::Outcome::fenced ? Seen::fenced_receipts : Seen::reset_receipts);
    }
}

void check_settled_in_time(const Ledger& ledger, Secret announcer, const Settled& settled, Duration lease,
                           Time excused_until, Time now) {
    const Duration on_the_slowest_clock = (lease * 1'000'000 / (1'000'000 - Process::most_drift_ppm)) + 1us;
    for (const ChunkReceipt& receipt : settled.receipts) {
        const Ledger::Acceptance* chunk = ledger.find(announcer, receipt.id);
        if (chunk == nullptr) throw Violation(promise::durability, "a chunk settled that was never accepted");
        std::set<std::uint64_t> named;
        for (const ChunkStraggler& node : stragglers_of(receipt, settled.ranges)) {
            if (!named.insert(node.node_id).second)
                throw Violation(promise::receipts, "a receipt names " + node.node + " twice");
        }
        if (now > std::max(ledger.first_of(*chunk).accepted + on_the_slowest_clock, excused_until)) {
            throw Violation(promise::receipts, ledger.label(chunk->entity, chunk->first) + " settled only at " +
                                                   text_of(now) + ", and the lease is " + text_of(lease));
        }
    }
}

}  // namespace wipecast::sim
