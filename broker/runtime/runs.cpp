// How the driver begins and ends the runs of its core, and what it does between them.

#include <wipecast/limits.hpp>
#include <wipecast/text.hpp>

#include "broker/runtime/checks.hpp"
#include "broker/runtime/driver.hpp"
#include "lib/net/host_name.hpp"
#include "lib/os/random.hpp"

namespace wipecast::detail {

void BrokerDriver::open_store() {
    std::unique_ptr<Store> store = detail::open_store(options_);
    std::unique_ptr<LeaseStore> lease = store->open_lease_store();
    const auto first_run = lease ? std::nullopt : std::optional(next_run(options_.new_history));
    committer_ = std::make_unique<Committer>(std::move(store), first_run, waker_);
    if (lease) {
        elector_ = std::make_unique<Elector>(std::move(lease), options_.term, endpoint_ + " on " + host_name(), waker_);
    }
    hear_from_store();
}

RunStart BrokerDriver::next_run(bool new_history) {
    run_ = random_id();
    return {.run = run_,
            .unused_history = random_id(),
            .new_history = new_history,
            .lease = options_.lease,
            .lease_id = lease_id_};
}

void BrokerDriver::start_run(RecoveredLog recovered) {
    if (!recovered.why_new_history.empty()) {
        report({Diagnostic::Level::warning,
                "starting a new history, which resets every node: " + recovered.why_new_history});
    }
    // A node that dialled a name, or came through a forwarded port, must look for events on that same host.
    Endpoint events = channels_->events_endpoint();
    if (events.is_tcp() && events.place == channels_->control_endpoint().place) events.place = "*";
    if (!options_.advertise_events.empty()) events = parse_advertised(options_.advertise_events);
    const auto standing = elector_ ? elector_->standing(BootClock::now()) : Elector::Standing();
    core_.emplace(BrokerSettings{.run = run_,
                                 .events_endpoint = events.text(),
                                 .retry_limit = options_.retry_limit,
                                 .ack_timeout = options_.ack_timeout,
                                 .lease = options_.lease,
                                 .retain = options_.retain,
                                 .max_nodes = options_.max_nodes,
                                 .term = standing.term,
                                 .leader = standing.leader},
                  std::move(recovered), BootClock::now());
    between_runs_ = false;
    // So that a lowered --retain frees the disk without waiting for an announcement.
    submit_commit();
    if (!elector_) return;
    report({Diagnostic::Level::info, "leading in term " + std::to_string(standing.term)});
    reported_reason_.clear();
}

bool BrokerDriver::serves(Instant now) { return core_ && (!elector_ || elector_->lease_id(now) == lease_id_); }

void BrokerDriver::follow_leadership(Instant now) {
    const std::uint64_t lease_id = elector_ ? elector_->lease_id(now) : 0;
    if (lease_id == lease_id_) return;
    if (lease_id_ != 0) step_down();
    lease_id_ = lease_id;
    if (lease_id_ != 0) committer_->begin_run(next_run(false));
}

void BrokerDriver::step_down() {
    committer_->abandon_run();
    early_hellos_.clear();
    if (!core_) return;
    report({Diagnostic::Level::warning, "no longer leading: the term has ended"});
    core_->dismiss_nodes();
    send_effects();
    submissions_.close_all("the broker stopped leading; announce again, to the next leader");
    core_.reset();
    between_runs_ = false;
}

void BrokerDriver::stand_by(Peer peer, NodeMessage message, Instant now) {
    if (!peer.rights().may_listen) return;
    const bool about_to_serve = lease_id_ != 0 && committer_->trouble().empty();
    const auto* hello = std::get_if<Hello>(&message.body);
    if (about_to_serve && hello != nullptr && early_hellos_.size() < options_.max_nodes &&
        std::max(hello->name.size(), hello->host.size()) <= limits::max_name_bytes) {
        const Secret secret = message.secret;
        early_hellos_[secret] = {std::move(peer), std::move(message)};
    } else if (auto answer = answer_as_standby(message, standby_status(now))) {
        channels_->reply({std::move(peer.route), std::move(*answer)});
    }
}

BrokerStatus BrokerDriver::standby_status(Instant now) {
    Elector::Standing standing = elector_->standing(now);
    if (standing.reason.empty()) standing.reason = fit_text(committer_->trouble(), max_reason_bytes);
    if (standing.reason.empty()) standing.reason = "it is taking over";
    return {.version = std::string(version()),
            .uptime = std::chrono::floor<Millis>(now - started_),
            .lease = options_.lease,
            .role = BrokerRole::standby,
            .term = standing.term,
            .leader = std::move(standing.leader),
            .reason = std::move(standing.reason)};
}

void BrokerDriver::report_standing(Instant now) {
    if (!elector_ || lease_id_ != 0) return;
    Elector::Standing standing = elector_->standing(now);
    if (standing.reason.empty() || standing.reason == reported_reason_) return;
    report(
        {standing.is_fault ? Diagnostic::Level::warning : Diagnostic::Level::info, "standing by: " + standing.reason});
    reported_reason_ = std::move(standing.reason);
}

}  // namespace wipecast::detail
