#include "tools/cli/listen/listen_output.hpp"

#include <chrono>

#include <wipecast/text.hpp>

#include "tools/cli/output/console.hpp"
#include "tools/cli/output/json_object.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {

bool ListenOutput::event(const Event& event) {
    if (json_) {
        return writer_.add(JsonObject()
                               .text("type", "event")
                               .text("entity", event.entity)
                               .text("action", to_string(event.action))
                               .text("key", event.key)
                               .number("sequence", event.sequence)
                               .text("origin", event.origin)
                               .line());
    }
    return writer_.add(
        time_of_day() + "  " + paint(Colour::bold, printable(event.entity)) + " " +
        std::string(to_string(event.action)) + " " + (event.key.empty() ? "\"\"" : printable(event.key)) + "  " +
        paint(Colour::dim, "#" + std::to_string(event.sequence) + " from " + printable(event.origin)) + "\n");
}

bool ListenOutput::reset(const Reset& reset) {
    if (json_) {
        return writer_.add(
            JsonObject().text("type", "reset").text("entity", reset.entity).text("reason", reset.reason).line());
    }
    return writer_.add(time_of_day() + "  " + paint(Colour::bold, printable(reset.entity)) + " " +
                       paint(Colour::yellow, "reset") + "  " + paint(Colour::dim, printable(reset.reason)) + "\n");
}

void ListenOutput::ready(const std::string& description) {
    const std::scoped_lock lock(freshness_mutex_);
    shows_freshness_ = true;
    if (json_) {
        writer_.add(JsonObject().text("type", "ready").line());
    } else {
        report_note("ready: " + description);
    }
}

void ListenOutput::freshness(const Freshness& freshness) {
    const std::scoped_lock lock(freshness_mutex_);
    if (!shows_freshness_ || freshness.fresh == shown_fresh_) return;
    shown_fresh_ = freshness.fresh;
    if (json_) {
        JsonObject object;
        object.text("type", "fresh").boolean("fresh", freshness.fresh);
        if (!freshness.fresh) object.text("reason", freshness.reason);
        writer_.add(object.line());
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
