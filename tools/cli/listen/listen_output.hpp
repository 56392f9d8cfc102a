#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include <wipecast/event.hpp>
#include <wipecast/options.hpp>

#include "lib/os/latch.hpp"
#include "tools/cli/output/line_writer.hpp"

namespace wipecast::cli {

/// What `listen` prints, for people or as JSON.
class ListenOutput {
public:
    /// The latches are those of LineWriter.
    ListenOutput(bool json, const detail::Latch& interrupted, detail::Latch& ended)
        : json_(json), writer_(interrupted, ended) {}

    // From the listener. Each returns false if stdout takes no more.
    [[nodiscard]] bool event(const Event& event);
    [[nodiscard]] bool reset(const Reset& reset);

    /// Says that the subscription is in force. Changes of freshness are shown from then until `stop_showing_freshness`.
    void ready(const std::string& description);
    void freshness(const Freshness& freshness);
    void stop_showing_freshness();

    /// Returns false if a line was not written.
    bool flush() { return writer_.flush(); }

private:
    [[nodiscard]] const std::string& time_of_day();

    bool json_;
    LineWriter writer_;
    std::chrono::sys_seconds stamped_second_{};
    std::string stamp_;

    std::mutex freshness_mutex_;
    bool shows_freshness_ = false;
    bool shown_fresh_ = true;
};

}  // namespace wipecast::cli
