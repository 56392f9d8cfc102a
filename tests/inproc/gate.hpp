#pragma once

#include <atomic>

#include "tests/support/wait.hpp"

namespace wipecast::test {

/// Holds a listener until the test lets it go, or until the test's patience runs out, so a failed test still ends.
class Gate {
public:
    void pass() {
        reached_ = true;
        if (!eventually([&] { return open_.load(); })) open();
    }
    void open() { open_ = true; }
    [[nodiscard]] bool awaits_arrival() const {
        return eventually([&] { return reached_.load(); });
    }

private:
    std::atomic<bool> reached_ = false;
    std::atomic<bool> open_ = false;
};

}  // namespace wipecast::test
