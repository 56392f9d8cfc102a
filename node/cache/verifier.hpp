#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "lib/containers/quick_hash.hpp"
#include "lib/os/clock.hpp"

namespace wipecast::detail {

/// Which hits of one cache are checked against the database, and which entries were found to differ from it.
/// Every member is safe from any thread.
class Verifier {
public:
    using Equal = std::function<bool(const void* cached, const void* loaded)>;
    struct Suspect {
        std::string key;
        std::uint64_t generation = 0;
    };

    /// Throws InvalidInput unless `share` is from 0 to 1.
    void set(double share, Equal equal);
    [[nodiscard]] bool is_on() const { return threshold_.load(std::memory_order_relaxed) != 0; }
    /// True for that share of all `draw`s, however regular they are.
    [[nodiscard]] bool picks(std::uint64_t draw) const {
        return is_on() && quick_hash({}, draw) >> 1 < threshold_.load(std::memory_order_relaxed);
    }

    /// Runs the user's code, and throws what that does. `loaded` is null for a row that has gone.
    [[nodiscard]] bool differs(const void* cached, const void* loaded);
    /// Does nothing if the entry is suspected already, or too many are.
    void suspect(std::string_view key, std::uint64_t generation, Instant now);
    /// No suspect has waited for longer than since `from`.
    void restart_waits(Instant from);
    /// Removes and returns those that have waited for `grace`.
    [[nodiscard]] std::vector<Suspect> take_due(Duration grace, Instant now);

    void count_unannounced() { ++unannounced_; }
    [[nodiscard]] std::uint64_t verified() const { return verified_; }
    [[nodiscard]] std::uint64_t unannounced() const { return unannounced_; }

private:
    static constexpr std::size_t max_suspects = 256;
    struct Wait {
        std::uint64_t generation = 0;
        Instant since = never;
    };

    std::atomic<std::uint64_t> threshold_ = 0;  ///< The share, of 2^63.
    // Each hit reads the threshold, so nothing that is written may share its cache line.
    alignas(64) std::mutex mutex_;
    std::shared_ptr<const Equal> equal_;
    std::map<std::string, Wait, std::less<>> suspects_;
    std::atomic<std::uint64_t> verified_ = 0;
    std::atomic<std::uint64_t> unannounced_ = 0;
};

}  // namespace wipecast::detail
