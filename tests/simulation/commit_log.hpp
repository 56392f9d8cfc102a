#pragma once

#include <deque>
#include <string>

#include "tests/simulation/database.hpp"
#include "tests/simulation/world.hpp"

namespace wipecast::sim {

/// The log of one source's database. As in PostgreSQL, a commit is in it before other sessions can see it.
struct CommitLog {
    struct Commit {
        Write write{};
        bool streamed = true;  ///< False if its table was not being followed.
        bool visible = false;
    };

    std::string source{};
    std::deque<Commit> commits{};
    EntitySet unfed{};                        ///< No table of these is followed now.
    PerEntity<std::uint64_t> fingerprints{};  ///< Each changes whenever its table stops being followed.
};

}  // namespace wipecast::sim
