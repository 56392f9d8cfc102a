#pragma once

#include "tests/simulation/database.hpp"
#include "tests/simulation/ledger.hpp"
#include "tests/simulation/network.hpp"

namespace wipecast::sim {

/// What all the processes of one run share.
struct Stage {
    World& world;
    Mix mix;
    Network network{world, mix};
    Ledger ledger{};
    Database database{};
    bool healed = false;  ///< Listeners, loaders and the store are now quick, and never fail.
};

}  // namespace wipecast::sim
