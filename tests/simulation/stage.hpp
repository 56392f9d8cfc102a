#pragma once

#include <map>
#include <set>

#include "tests/simulation/database.hpp"
#include "tests/simulation/ledger.hpp"
#include "tests/simulation/network.hpp"
#include "tests/simulation/promises/outside.hpp"
#include "tests/simulation/promises/sources.hpp"
#include "tests/simulation/shared_store.hpp"

namespace wipecast::sim {

/// What all the processes of one run share.
struct Stage {
    World& world;
    Mix mix;
    Network network{world, mix};
    Store store{world, mix.durable};
    SharedStore shared_store{world, store};  ///< The way to `store`, if there are several brokers.
    Ledger ledger{};
    Database database{};
    Vouching vouching{};
    std::map<std::string, OutsideCache> outside{};  ///< By the name of its durable node.
    SafeCount safe_count{};
    std::set<Secret> ended{};                ///< The nodes that have crashed or closed.
    std::map<Secret, Time> refused_until{};  ///< Till then the broker refuses a node's events of users.
    bool healed = false;                     ///< Listeners, loaders and the store are now quick, and never fail.
};

}  // namespace wipecast::sim
