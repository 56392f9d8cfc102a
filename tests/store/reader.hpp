#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include <doctest/doctest.h>

#include <wipecast/broadcaster.hpp>

#include "tests/support/wait.hpp"

namespace wipecast::test {

/// A node that is fresh for "cube" once it is made, and notes what it hears from then on.
class Reader {
public:
    explicit Reader(const Options& options) : node_(options) {
        REQUIRE(node_.wait_fresh(patience));
        const auto on_event = [this](const Event& event) {
            const std::lock_guard lock(mutex_);
            keys_ += event.key + ' ';
        };
        cubes_ = node_.on("cube", on_event, [this](const Reset&) { ++resets_; });
        REQUIRE(node_.wait_fresh(patience));
        resets_ = 0;
    }

    /// Each followed by a space.
    [[nodiscard]] std::string keys() const {
        const std::lock_guard lock(mutex_);
        return keys_;
    }
    [[nodiscard]] bool hears(const std::string& key) const {
        return eventually([&] { return keys().ends_with(key + ' '); });
    }
    [[nodiscard]] int resets() const { return resets_; }
    [[nodiscard]] bool is_reset() const {
        return eventually([&] { return resets_ > 0; });
    }
    [[nodiscard]] Broadcaster& node() { return node_; }

private:
    mutable std::mutex mutex_;
    std::string keys_;
    std::atomic<int> resets_ = 0;
    Broadcaster node_;
    Subscription cubes_;
};

inline void announce_accepted(Broadcaster& node, const std::string& key) {
    REQUIRE(node.announce("cube", Action::update, key).wait_accepted(patience).accepted());
}

}  // namespace wipecast::test
