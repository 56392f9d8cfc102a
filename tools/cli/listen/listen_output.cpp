#include "tools/cli/listen/listen_output.hpp"

#include <chrono>

#include <wipecast/text.hpp>

#include "lib/json/forms.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {

bool ListenOutput::event(const Event& event) {
    if (json_) return writer_.add(detail::json_line(event));
    return writer_.add(
        time_of_day() + "  " + paint(Colour::bold, printable(event.entity)) + " " +
        std::string(to_string(event.action)) + " " + (event.key.empty() ? "\"\"" : printable(event.key)) + "  " +
        paint(Colour::dim, "#" + std::to_string(event.sequence) + " from " + printable(event.origin)) + "\n");
}

bool ListenOutput::reset(const Reset& reset) {
    if (json_) return writer_.add(detail::json_line(reset));
    return writer_.add(time_of_day() + "  " + paint(Colour::bold, printable(reset.entity)) + " " +
                       paint(Colour::yellow, "reset") + "  " + paint(Colour::dim, printable(reset.reason)) + "\n");
}

void ListenOutput::ready(const std::string& description) {
    const std::scoped_lock lock(freshness_mutex_);
    shows_freshness_ = true;
    if (json_) {
        writer_.add("{\"type\":\"ready\"}\n");
    } else {
        report_note("ready: " + description);
    }
}

void ListenOutput::freshness(const Freshness& freshness) {
    const std::scoped_lock lock(freshness_mutex_);
    if (!shows_freshness_ || freshness.fresh == shown_fresh_) return;
    shown_fresh_ = freshness.fresh;
    if (json_) {
        writer_.add(detail::json_line_of_freshness(freshness.fresh, freshness.reason));
    } else if (freshness.fresh) {
        report_note("fresh again");  // The loss of freshness came as a diagnostic of the library.
    }
}

void ListenOutput::stop_showing_freshness() {
    const std::scoped_lock lock(freshness_mutex_);
    shows_freshness_ = false;
}

const std::string& ListenOutput::time_of_day() {
    const auto second = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    if (second != stamped_second_) {
        stamped_second_ = second;
        const std::string full = local_time(second);
        stamp_ = paint(Colour::dim, full.substr(full.find(' ') + 1));
    }
    return stamp_;
}

}  // namespace wipecast::cli
