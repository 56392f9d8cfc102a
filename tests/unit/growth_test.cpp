// Work that must grow no faster than the job.

#include <ctime>
#include <map>

#include <doctest/doctest.h>

#include "tests/unit/core_pair.hpp"

namespace wipecast::detail {
namespace {

TEST_CASE("8,000 announcements that the key forbids are each sent about twice, and an allowed one gets through") {
    CorePair pair;
    pair.peer.granted = std::make_shared<const Rights>(Rights{.entities = {"allowed"}});
    pair.pass(Millis(1000));
    pair.pass(Millis(1000));
    constexpr std::size_t count = 8000;
    std::size_t chunks_sent = 0;
    pair.on_sent = [&](const NodeMessage& message) {
        if (const auto* announce = std::get_if<Announce>(&message.body)) chunks_sent += announce->chunks.size();
        REQUIRE(chunks_sent <= 3 * count);
    };
    std::vector<Claim> refused;
    while (refused.size() < count)
        refused.push_back(pair.node.announce(std::to_string(refused.size()), {.key = "k"}).claim);
    const Claim allowed = pair.node.announce("allowed", {.key = "k"}).claim;
    pair.exchange();

    CHECK(allowed.outcome->accepted);
    CHECK(std::ranges::all_of(refused,
                              [](const Claim& claim) { return claim.outcome->state == Receipt::State::refused; }));
}

/// The processor time in which a node that takes every entity applies one late event on each, and becomes fresh.
double seconds_to_catch_up(std::size_t entities) {
    CorePair pair({.lease = std::chrono::minutes(1)});
    for (const std::string_view entity : built_in::entities) pair.node.subscribe(entity, pair.now);
    pair.node.set_every(true, pair.now);
    pair.exchange();
    pair.pass(Millis(250));
    for (std::size_t entity = 0; entity < entities; ++entity)
        pair.node.announce(std::to_string(1'000'000 + entity), {.key = "k"});
    pair.exchange();
    // Its listeners stand still until its lease has run out, and it holds only grants that wait for these events.
    for (int beat = 0; beat < 3; ++beat) pair.pass(Millis(19'900));
    REQUIRE(pair.node.freshness().all_fresh_until() <= pair.now);

    const std::clock_t began = std::clock();
    std::size_t applied = 0;
    while (const std::optional<Job> job = pair.node.take_job()) {
        pair.node.finish(*job, {.done = 1}, pair.now);
        pair.exchange();
        ++applied;
    }
    const std::clock_t took = std::clock() - began;
    REQUIRE(applied == entities);
    REQUIRE(pair.node.freshness().all_fresh_until() > pair.now);
    return static_cast<double>(took) / CLOCKS_PER_SEC;
}

TEST_CASE("catching up on twenty times the entities takes far less than 400 times the work") {
    CHECK(seconds_to_catch_up(15'000) < 100 * seconds_to_catch_up(750));
}

TEST_CASE("2,000 nodes that lose their broker together do not dial in step") {
    constexpr int nodes = 2000;
    constexpr Millis slot{10};
    std::map<std::int64_t, int> dials_in_slot;
    for (std::uint64_t id = 1; id <= nodes; ++id) {
        const Instant lost = long_ago + std::chrono::hours(1);
        NodeEffects effects;
        Session session({.id = id}, id, effects, lost);
        session.on_link(true, lost);
        REQUIRE(session.on_welcome({.run = 1, .session = 1},
                                   {.attempt = 1, .history = 1, .lease = Millis(3000), .ack_timeout = Millis(250)},
                                   lost));
        session.on_link(false, lost);
        for (Instant now = lost; now < lost + Millis(5000); now = session.next_deadline()) {
            effects.dial = false;
            session.advance(now);
            if (effects.dial) ++dials_in_slot[(now - lost) / slot];
        }
    }
    REQUIRE_FALSE(dials_in_slot.empty());
    for (const auto& [when, dials] : dials_in_slot) CHECK(dials < nodes / 8);
}

}  // namespace
}  // namespace wipecast::detail
