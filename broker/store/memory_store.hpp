#pragma once

#include "broker/store/store.hpp"

namespace wipecast::detail {

/// Keeps nothing beyond the broker's own log, so every run is a new history.
class MemoryStore : public Store {
public:
    RecoveredLog begin_run(const RunStart& start) override {
        return {.history = start.unused_history, .loses_durables = true};
    }
    void commit(const Commit& /*commit*/) override {}
    void end_run() override {}
    [[nodiscard]] bool durable() const override { return false; }
    std::uint64_t size_bytes() override { return 0; }
};

}  // namespace wipecast::detail
