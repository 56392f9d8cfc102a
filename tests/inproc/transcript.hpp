#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/wipecast.hpp>

namespace wipecast::test {

/// Lines that other threads write and a test reads.
class Transcript {
public:
    void add(std::string line);
    /// All the lines, with "; " between.
    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::vector<std::string> lines() const;
    [[nodiscard]] std::size_t count(std::string_view line) const;
    [[nodiscard]] bool mentions(std::string_view part) const;
    /// Waits for the line to have been written `times` times. False if the test's patience runs out.
    [[nodiscard]] bool awaits(std::string_view line, std::size_t times = 1) const;

    /// Callbacks that write such as "cube update sales" and "reset cube".
    [[nodiscard]] EventHandler event_writer();
    [[nodiscard]] ResetHandler reset_writer();
    /// `node.on(entity, ...)` with those callbacks.
    Subscription follow(Broadcaster& node, std::string_view entity);

private:
    mutable std::mutex mutex_;
    mutable std::condition_variable grown_;
    std::vector<std::string> lines_;
};

[[nodiscard]] std::string line_of(const Event& event);

/// The lines of the updates `first` to `last` of `entity`, whose keys are those numbers.
[[nodiscard]] std::string numbered_updates(std::string_view entity, int first, int last);

/// A listener that writes down each call, then gives the line to `reaction`, which may throw or block.
class Recorder : public Listener, public Transcript {
public:
    using Reaction = std::function<void(Broadcaster&, const std::string& line)>;
    explicit Recorder(Reaction reaction = {});

    void on_entity_change(Broadcaster& node, const Event& event) override;
    void on_clear_all(Broadcaster& node) override;
    void on_project_schema_change(Broadcaster& node, std::string_view project) override;
    void on_project_data_change(Broadcaster& node, std::string_view project) override;
    void on_project_acl_change(Broadcaster& node, std::string_view project) override;
    void on_reset(Broadcaster& node, const Reset& reset) override;

private:
    void record(Broadcaster& node, const std::string& line);

    Reaction reaction_;
};

/// A reaction that throws "disk on fire" the first `times` times that it is given `line`.
[[nodiscard]] Recorder::Reaction throw_at(std::string line, int times);
inline constexpr int always = 1'000'000;

}  // namespace wipecast::test
