#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/process.hpp"

namespace wipecast::test {

/// Runs `wipecast listen`, and checks its output against the first promise: each entity's events come once and in
/// order, with no gap except after a reset. It expects what `announce_numbered` sends.
class ListenerProcess {
public:
    /// `arguments` are further flags, and the entities.
    ListenerProcess(const std::string& broker, const std::string& name, const std::vector<std::string>& arguments = {});

    void wait_until_ready() { process_.wait_for_out(R"("type":"ready")"); }
    /// Returns whether it printed `count` events in time.
    [[nodiscard]] bool wait_for_events(std::size_t count);
    /// Returns whether it printed a reset of `entity`, or of every entity, in time.
    [[nodiscard]] bool wait_for_reset(const std::string& entity);

    // These describe the output as far as the last wait read it.
    [[nodiscard]] std::size_t events() const { return events_; }
    [[nodiscard]] std::size_t resets() const { return resets_; }
    /// The first line that broke the promise; empty if none did.
    [[nodiscard]] const std::string& violation() const { return violation_; }

    [[nodiscard]] Process& process() { return process_; }

private:
    void read_output();
    void read_event(std::string_view line);
    void read_reset(std::string_view line);

    Process process_;
    std::size_t bytes_read_ = 0;
    std::size_t events_ = 0;
    std::size_t resets_ = 0;
    std::set<std::string> ever_reset_;
    std::map<std::string, std::uint64_t> last_sequence_;  ///< An entity is absent until its first event after a reset.
    std::string violation_;
};

/// The names "entity-0", "entity-1" and so on.
[[nodiscard]] std::vector<std::string> numbered_entities(std::size_t count);

/// Announces with the CLI, for each number from `first` to `last`, an event of every entity whose key is "key-NUMBER".
/// The numbers should be those that the broker will give. Returns once all are accepted.
void announce_numbered(const std::string& broker, const std::vector<std::string>& entities, std::size_t first,
                       std::size_t last);

}  // namespace wipecast::test
