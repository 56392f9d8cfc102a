#include "tools/cli/listen/listening.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "lib/text/pattern_warning.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {

void check_listening(const ListenSettings& settings, const std::vector<std::string>& entities) {
    if (!settings.durable) return;
    if (settings.name.empty()) throw InvalidInput("--durable needs --name, by which the broker remembers the node");
    if (settings.observe) throw InvalidInput("--durable and --observe do not go together: an observer holds no lease");
    std::set<std::string> named(entities.begin(), entities.end());
    std::erase_if(named, is_built_in);
    if (named.size() > limits::max_entities_per_durable_node) {
        throw InvalidInput("that is " + grouped(named.size()) + " entities, and a durable node may name " +
                               std::to_string(limits::max_entities_per_durable_node),
                           Code::over_limit);
    }
}

Listening::Listening(const ListenSettings& settings, const Options& options, Recipient* recipient)
    : settings_(settings),
      broker_(options.broker),
      recipient_(recipient),
      output_(settings.json, interrupted_, ended_),
      node_(node_options(options)) {}

void Listening::run(const std::vector<std::string>& entities, const std::string& activity) {
    for (const std::string& entity : entities) {
        if (const auto warning = detail::pattern_warning(entity)) report_warning(*warning);
        if (entity.find(',') != std::string::npos) {
            report_warning(quote(entity) + " is taken as one entity; to name several, put spaces between them");
        }
    }
    Subscription subscription;
    if (join(entities, subscription)) {
        output_.ready(activity + " " + (entities.empty() ? "every entity" : joined(entities, 8)) + " at " + broker_);
    }
    serve(entities, subscription);
    output_.stop_showing_freshness();
    if (recipient_ != nullptr) recipient_->stop();
    node_.close();
    subscription.cancel();
    output_.flush();
    if (rejection_) throw Unavailable(rejection_->message, rejection_->code);
}

void Listening::serve(const std::vector<std::string>& entities, Subscription& subscription) {
    constexpr std::chrono::milliseconds for_ever{-1};
    constexpr std::chrono::milliseconds between_checks{200};
    const bool checks = settings_.durable && recipient_ != nullptr;
    while (!should_end(checks ? between_checks : for_ever)) {
        const std::string trouble = checks ? recipient_->trouble() : "";
        if (trouble.empty()) continue;
        report_warning(trouble + "; going back to the first event that is not done");
        subscription.cancel();
        recipient_->start_over();
        subscription = watch(entities);
    }
}

Options Listening::node_options(Options options) {
    options.name = settings_.name;
    options.observer = settings_.observe;
    options.durable = settings_.durable;
    options.collapse_after = settings_.collapse_after;
    options.on_diagnostic = [this](const Diagnostic& diagnostic) { on_diagnostic(diagnostic); };
    options.on_freshness = [this](const Freshness& freshness) { output_.freshness(freshness); };
    return options;
}

void Listening::on_diagnostic(const Diagnostic& diagnostic) {
    if (diagnostic.level == Diagnostic::Level::info) return;
    constexpr std::array final_codes{Code::rejected, Code::key_required, Code::unsupported, Code::over_limit};
    const bool stops_durable = settings_.durable && diagnostic.level == Diagnostic::Level::error;
    if (stops_durable && std::ranges::count(final_codes, diagnostic.code) > 0) {
        if (!rejection_) rejection_ = diagnostic;
        ended_.raise();
    } else if (stops_durable && diagnostic.code == Code::unavailable) {
        // Its name is held, as for a lease after a kill. The node keeps trying.
        if (std::exchange(waits_for_, diagnostic.message) != diagnostic.message) {
            report_note("waiting: " + diagnostic.message);
        }
        said_why_waiting_ = true;
    } else {
        report(diagnostic);
    }
}

Subscription Listening::watch(const std::vector<std::string>& entities) {
    const EventHandler events = [this](const Event& event) { on_event(event); };
    const ResetHandler resets = [this](const Reset& reset) { on_reset(reset); };
    // A durable node misses nothing by joining late, and a wait here could not be interrupted.
    return settings_.durable ? node_.watch(entities, events, resets, no_wait) : node_.watch(entities, events, resets);
}

bool Listening::join(const std::vector<std::string>& entities, Subscription& subscription) {
    constexpr std::chrono::milliseconds longest_pause = std::chrono::seconds(5);
    for (std::chrono::milliseconds pause{100};; pause = std::min(2 * pause, longest_pause)) {
        // Subscribing before the broker is reached would begin with a reset of what we never held.
        if (!wait_until_fresh("waiting for a broker at " + broker_)) return false;
        subscription = watch(entities);
        if (settings_.durable) {
            return wait_until_fresh("reached " + broker_ +
                                    ", and catching up; a broker that has just started waits for one lease first");
        }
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
        if (slices == slices_before_saying_why && !said_why_waiting_) report_note(why_slow);
    }
    said_why_waiting_ = false;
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
    try {
        recipient_->take(node_, notice);
    } catch (...) {
        said_why_waiting_ = true;  // The node reports the failure, and a guess at another cause would mislead.
        throw;
    }
}

bool Listening::is_done() { return !settings_.durable || recipient_ != nullptr || output_.flush(); }

void Listening::on_event(const Event& event) {
    hand_over(event);
    if (!output_.event(event) || !is_done()) leave_unapplied();
    if (++events_ == settings_.count) leave();
}

void Listening::on_reset(const Reset& reset) {
    hand_over(reset);
    if (!output_.reset(reset) || !is_done()) leave_unapplied();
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
