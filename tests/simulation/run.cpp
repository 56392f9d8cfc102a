#include "tests/simulation/run.hpp"

#include "tests/simulation/promises/liveness.hpp"
#include "tests/simulation/storm.hpp"

namespace wipecast::sim {

Outcome run_seed(std::uint64_t seed, bool tracing) {
    constexpr int leases_of_storm = 14;
    World world(seed, tracing);
    Mix mix = Mix::draw(world.random());
    // With dice of their own, these leave most seeds as they would be otherwise.
    Random other_dice(~seed);
    mix.draw_durables(other_dice);
    if (mix.durable_names == 0) mix.draw_aim(other_dice);
    mix.draw_losses(other_dice);
    world.log("", [&] { return mix.text(); });
    std::string broken;
    Cluster cluster(world, mix);
    try {
        // Nodes that start before the first leader register late, and then any reset of theirs has a cause.
        if (world.random().percent(80)) cluster.run_until([&] { return cluster.leader() != nullptr; }, 2 * mix.term);
        Storm storm(cluster);
        cluster.run_for(leases_of_storm * mix.lease());
        storm.stop();
        check_recovery(cluster);
        check_durables_finished(cluster);
    } catch (const Violation& violation) {
        broken = violation.what();
        world.log("", [&] { return "BROKEN " + broken; });
    }
    return {.violation = broken,
            .two_leaders = cluster.group().two_leaders,
            .steps = world.steps(),
            .coverage = world.coverage(),
            .trace = world.trace()};
}

}  // namespace wipecast::sim
