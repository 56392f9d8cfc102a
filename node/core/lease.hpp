#pragma once

#include <algorithm>
#include <vector>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// The grants that a node holds for one entity.
class Lease {
public:
    /// Takes a grant that is good until `until` once `head` is applied.
    void grant(Sequence head, Instant until, Sequence applied, Instant now) {
        std::erase_if(waiting_, [&](const Waiting& old) { return old.until <= now; });
        if (head <= applied) {
            until_ = std::max(until_, until);
        } else {
            waiting_.push_back({head, until});
        }
    }

    /// True if applying those events made a grant usable.
    bool on_applied(Sequence applied) {
        return std::erase_if(waiting_, [&](const Waiting& grant) {
                   if (grant.head <= applied) until_ = std::max(until_, grant.until);
                   return grant.head <= applied;
               }) > 0;
    }

    /// When the usable grants run out.
    [[nodiscard]] Instant until() const { return until_; }

private:
    struct Waiting {
        Sequence head = 0;
        Instant until = long_ago;
    };

    Instant until_ = long_ago;
    std::vector<Waiting> waiting_;
};

}  // namespace wipecast::detail
