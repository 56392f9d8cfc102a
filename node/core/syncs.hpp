#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "node/core/session.hpp"

namespace wipecast::detail {

/// This node's syncs. Only the broker can settle one, so each is asked again until it is answered.
class Syncs {
public:
    Syncs(OutcomeFactory new_outcome, Session& session, NodeEffects& out)
        : new_outcome_(std::move(new_outcome)), session_(&session), out_(&out) {}

    /// Throws InvalidInput for bad entities. If it throws, nothing has changed.
    Claim add(std::vector<std::string> entities);

    void on_session() { ask_again_at_ = pending_.empty() ? never : long_ago; }
    void on_synced(Synced& synced);
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const { return session_->joined() ? ask_again_at_ : never; }
    /// Makes every outcome final.
    void close() noexcept;

private:
    struct Pending {
        std::vector<std::string> entities{};
        std::shared_ptr<ChunkOutcome> outcome{};
    };

    OutcomeFactory new_outcome_;
    Session* session_;
    NodeEffects* out_;
    std::map<std::uint64_t, Pending> pending_;
    std::uint64_t last_id_ = 0;
    std::uint64_t asked_through_ = 0;
    Instant ask_again_at_ = never;
};

}  // namespace wipecast::detail
