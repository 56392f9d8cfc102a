#include "tools/cli/listen/listening.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "lib/text/pattern_warning.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {

Listening::Listening(const ListenSettings& settings, const Options& options, Recipient* recipient)
    : settings_(settings),
      broker_(options.broker),
      recipient_(recipient),
      output_(settings.json, interrupted_, ended_),
      node_(node_options(options)) {}

void Listening::run(const std::vector<std::string>& entities, const std::string& activity) {
    constexpr std::chrono::milliseconds for_ever{-1};
    for (const std::string& entity : entities) {
        if (const auto warning = detail::pattern_warning(entity)) report_warning(*warning);
    }
    Subscription subscription;
    if (join(entities, subscription)) {
        output_.ready(activity + " " + (entities.empty() ? "every entity" : joined(entities, 8)) + " at " + broker_);
    }
    while (!should_end(for_ever)) {
    }
    output_.stop_showing_freshness();
    if (recipient_ != nullptr) recipient_->stop();
    node_.close();
    subscription.cancel();
    output_.flush();
}

Options Listening::node_options(Options options) {
    options.name = settings_.name;
    options.observer = settings_.observe;
    options.on_diagnostic = [](const Diagnostic& diagnostic) {
        if (diagnostic.level != Diagnostic::Level::info) report(diagnostic);
    };
    options.on_freshness = [this](const Freshness& freshness) { output_.freshness(freshness); };
    return options;
}

bool Listening::join(const std::vector<std::string>& entities, Subscription& subscription) {
    constexpr std::chrono::milliseconds longest_pause = std::chrono::seconds(5);
    for (std::chrono::milliseconds pause{100};; pause = std::min(2 * pause, longest_pause)) {
        // Subscribing before the broker is reached would begin with a reset of what we never held.
        if (!wait_until_fresh("waiting for a broker at " + broker_)) return false;
        subscription = node_.watch(
            entities, [this](const Event& event) { on_event(event); }, [this](const Reset& reset) { on_reset(reset); });
        if (!wait_until_fresh("reached " + broker_ + ", but not yet subscribed and fresh")) return false;
        try {
            if (recipient_ != nullptr) recipient_->catch_up(node_);
            return true;
        } catch (const Error& error) {
            if (interrupted_.raised()) return false;
            report_warning(std::string(error.what()) + "; trying again in " + format_duration(pause));
        }
        subscription.cancel();
        if (should_end(pause)) return false;
    }
}

bool Listening::wait_until_fresh(const std::string& why_slow) {
    constexpr std::chrono::milliseconds slice{50};
    constexpr int slices_before_saying_why = 20;
    for (std::uint64_t slices = 1; !node_.wait_fresh(slice); ++slices) {
        if (should_end({})) return false;
        if (slices == slices_before_saying_why) report_note(why_slow);
    }
    return true;
}

bool Listening::should_end(std::chrono::milliseconds wait) {
    // With no events asked for, stdout reports only that its reader has gone.
    std::array<pollfd, 3> watched{
        {{interrupted_.descriptor(), POLLIN, 0}, {ended_.descriptor(), POLLIN, 0}, {STDOUT_FILENO, 0, 0}}};
    return poll(watched.data(), watched.size(), static_cast<int>(wait.count())) > 0;
}

template <typename Notice>
void Listening::hand_over(const Notice& notice) {
    if (recipient_ == nullptr) return;
    output_.flush();  // The recipient may write to stdout too.
    recipient_->take(node_, notice);
}

void Listening::on_event(const Event& event) {
    hand_over(event);
    if (!output_.event(event)) leave_unapplied();
    if (++events_ == settings_.count) leave();
}

void Listening::on_reset(const Reset& reset) {
    hand_over(reset);
    if (!output_.reset(reset)) leave_unapplied();
}

void Listening::leave() {
    output_.stop_showing_freshness();
    node_.close();
    ended_.raise();
}

void Listening::leave_unapplied() {
    leave();
    throw Error("standard output takes no more", Code::closed);
}

}  // namespace wipecast::cli
