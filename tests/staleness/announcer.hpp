#pragma once

#include <string>
#include <thread>

#include <wipecast/broadcaster.hpp>

#include "tests/staleness/journal.hpp"

namespace wipecast::staleness {

/// Announces events numbered from 0 at a steady pace, on a thread of its own, and journals each.
class Announcer {
public:
    Announcer(const std::string& brokers, const std::string& directory, unsigned events_per_second);
    ~Announcer();
    Announcer(const Announcer&) = delete;
    Announcer& operator=(const Announcer&) = delete;
    Announcer(Announcer&&) = delete;
    Announcer& operator=(Announcer&&) = delete;

    /// Stops, and returns how many it announced. Throws std::runtime_error unless the last is accepted in time.
    Version finish();

private:
    void keep_announcing(const std::stop_token& stop, Clock::duration interval);

    Journal journal_;
    Broadcaster node_;
    Version count_ = 0;
    Ticket last_;
    std::string error_;
    std::jthread thread_;  ///< Has the three above to itself until it is joined.
};

}  // namespace wipecast::staleness
