#include "broker/core/run_controller.hpp"

#include <algorithm>
#include <cassert>
#include <iterator>
#include <utility>

#include <wipecast/limits.hpp>
#include <wipecast/text.hpp>

#include "broker/core/leadership.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

template <typename Item>
void move_all(std::vector<Item>& from, std::vector<Item>& to) {
    if (to.empty()) {
        to.swap(from);
    } else {
        std::ranges::move(from, std::back_inserter(to));
        from.clear();
    }
}

}  // namespace

RunController::RunController(BrokerSettings settings, Election* election, NewId new_id, bool new_history, Instant now)
    : settings_(std::move(settings)), election_(election), new_id_(std::move(new_id)), started_(now) {
    if (election_ == nullptr) begin_run(new_history);
}

void RunController::on_message(Incoming&& incoming, Instant now) {
    follow_election(now);
    if (!incoming.message) {
        if (core_) core_->on_malformed();
    } else if (core_) {
        core_->on_message(incoming.peer, std::move(*incoming.message), now);
        collect();
    } else {
        stand_by(std::move(incoming), now);
    }
}

void RunController::on_deadline(Instant now) {
    follow_election(now);
    report_standing(now);
    if (!core_ || now < core_->next_deadline()) return;
    core_->on_deadline(now);
    collect();
}

void RunController::on_run_begun(RecoveredLog recovered, Instant now) {
    assert(beginning_ && !out_.has_store_work());
    if (!recovered.why_new_history.empty()) {
        out_.diagnostics.push_back({Diagnostic::Level::warning,
                                    "starting a new history, which resets every node: " + recovered.why_new_history,
                                    Code::reset});
    }
    if (election_ != nullptr) {
        Standing standing = election_->standing(now);
        settings_.term = standing.term;
        settings_.leader = std::move(standing.leader);
        out_.diagnostics.push_back({Diagnostic::Level::info, "leading in term " + std::to_string(standing.term)});
        reported_reason_.clear();
    }
    core_.emplace(settings_, std::move(recovered), now);
    beginning_ = false;
    // The first commit is empty, so that a lowered --retain frees the disk without waiting for an announcement.
    commit();
    collect();
    follow_election(now);
}

void RunController::on_committed(Position through, Instant now) {
    assert(core_ && !beginning_);
    follow_election(now);
    if (!core_) return;
    core_->on_committed(through, now);
    collect();
}

void RunController::on_durables_stored(std::uint64_t version, Instant now) {
    follow_election(now);
    if (!core_ || beginning_) return;
    core_->on_durables_stored(version);
    collect();
}

void RunController::set_store_trouble(std::string trouble) {
    store_trouble_ = std::move(trouble);
    if (core_) core_->set_store_trouble(store_trouble_);
}

void RunController::on_allow_list_changed(const std::vector<std::string>& revoked_keys) {
    early_hellos_.clear();  // Each holds the rights that its key had.
    if (!core_) return;
    for (const std::string& key : revoked_keys) core_->on_revoked(key);
    collect();
}

std::uint64_t RunController::announce_own(std::vector<Chunk> chunks, const std::string& origin, Instant now) {
    if (leading_core(now) == nullptr) throw Unavailable(trouble(now), Code::no_leader);
    if (beginning_) throw Unavailable("the broker is between two runs; nothing was announced");
    assert(!out_.own_closed);
    const std::uint64_t last_id = core_->announce_own(std::move(chunks), origin, now);
    collect();
    return last_id;
}

std::uint64_t RunController::sync_own(std::vector<std::string> entities, Instant now) {
    follow_election(now);
    if (!core_ || beginning_) throw Unavailable(trouble(now), Code::no_leader);
    const std::uint64_t id = core_->sync_own(std::move(entities), now);
    collect();
    return id;
}

void RunController::set_guards(std::vector<Guard> guards, Instant now) {
    follow_election(now);
    settings_.guards = std::move(guards);
    if (!core_ || beginning_) return;
    core_->set_guards(settings_.guards, now);
    collect();
}

std::optional<Incoming> RunController::take_early_hello() {
    if (!core_ || early_hellos_.empty()) return std::nullopt;
    return std::move(early_hellos_.extract(early_hellos_.begin()).mapped());
}

Instant RunController::next_deadline() const {
    return std::min(core_ && !beginning_ ? core_->next_deadline() : never,
                    lease_id_ != 0 ? election_->leads_until() : never);
}

BrokerCore* RunController::leading_core(Instant now) {
    return election_ == nullptr || election_->lease_id(now) == lease_id_ ? core() : nullptr;
}

Status RunController::status(Instant now) {
    return leading_core(now) != nullptr ? core_->status(now) : Status{.broker = standby_status(now)};
}

std::string RunController::trouble(Instant now) {
    if (leading_core(now) == nullptr) return "this broker stands by: " + standby_status(now).reason;
    return store_trouble_.empty() && beginning_ ? "the broker is starting a new history" : store_trouble_;
}

void RunController::follow_election(Instant now) {
    if (election_ == nullptr) return;
    assert(lease_id_ != 0 || (!core_ && !beginning_ && early_hellos_.empty()));
    const std::uint64_t lease_id = election_->lease_id(now);
    if (lease_id == lease_id_) return;
    if (lease_id_ != 0) step_down();
    lease_id_ = lease_id;
    if (lease_id_ != 0) begin_run(false);
}

void RunController::begin_run(bool new_history) {
    assert(!beginning_ && !out_.commit);
    beginning_ = true;
    settings_.run = new_id_();
    out_.begin_run = {.run = settings_.run,
                      .unused_history = new_id_(),
                      .new_history = new_history,
                      .lease = settings_.lease,
                      .lease_id = lease_id_};
}

void RunController::abandon_run() {
    beginning_ = false;
    store_trouble_.clear();
    out_.abandon_run = true;
    out_.begin_run.reset();
    out_.commit.reset();
}

void RunController::step_down() {
    if (core_) {
        out_.diagnostics.push_back(
            {Diagnostic::Level::warning, "no longer leading: the term has ended", Code::no_leader});
        core_->dismiss_nodes();
        collect();
        core_.reset();
        out_.own_closed.emplace("the broker stopped leading; announce again, to the next leader", Code::no_leader);
    }
    early_hellos_.clear();
    abandon_run();
}

void RunController::collect() {
    BrokerEffects& made = core_->effects();
    move_all(made.broadcasts, out_.broadcasts);
    move_all(made.replies, out_.replies);
    move_all(made.diagnostics, out_.diagnostics);
    if (beginning_) return;
    if (made.past_lost) {
        out_.own_closed.emplace("the broker began a new history, which resets every node", Code::reset);
        abandon_run();
        begin_run(true);
        return;
    }
    out_.own_accepted = made.own_accepted;
    move_all(made.own_settled, out_.own_settled);
    move_all(made.own_synced, out_.own_synced);
    if (!made.appends.empty() || !made.failures.empty() || !made.durables.empty()) commit();
}

void RunController::commit() {
    Commit& next = out_.commit ? *out_.commit : out_.commit.emplace();
    move_all(core_->effects().appends, next.records);
    move_all(core_->effects().failures, next.failures);
    for (auto& [name, record] : core_->effects().durables) next.durables[name] = std::move(record);
    core_->effects().durables.clear();
    next.durables_version = core_->effects().durables_version;
    next.keep_from = core_->first_retained();
    next.keep_failures = settings_.max_failures;
    next.longest_lease = core_->longest_lease();
}

void RunController::stand_by(Incoming&& incoming, Instant now) {
    if (!incoming.peer.rights().may_listen) return;
    const NodeMessage& message = *incoming.message;
    const auto* hello = std::get_if<Hello>(&message.body);
    const bool about_to_serve = beginning_ && store_trouble_.empty();
    if (about_to_serve && hello != nullptr && early_hellos_.size() < settings_.max_nodes &&
        std::max(hello->name.size(), hello->host.size()) <= limits::max_name_bytes) {
        const Secret secret = message.secret;
        early_hellos_[secret] = std::move(incoming);
    } else if (auto answer = answer_as_standby(message, hello != nullptr ? standby_status(now) : BrokerStatus())) {
        out_.replies.push_back({std::move(incoming.peer.route), std::move(*answer)});
    }
}

BrokerStatus RunController::standby_status(Instant now) {
    assert(election_ != nullptr);
    Standing standing = election_->standing(now);
    if (standing.reason.empty()) standing.reason = fit_text(store_trouble_, max_reason_bytes);
    if (standing.reason.empty()) standing.reason = "it is taking over";
    return {.version = std::string(version()),
            .uptime = std::chrono::floor<Millis>(now - started_),
            .lease = settings_.lease,
            .role = BrokerRole::standby,
            .term = standing.term,
            .leader = std::move(standing.leader),
            .reason = std::move(standing.reason)};
}

void RunController::report_standing(Instant now) {
    if (election_ == nullptr || lease_id_ != 0) return;
    Standing standing = election_->standing(now);
    if (standing.reason.empty() || standing.reason == reported_reason_) return;
    const auto level = standing.fault == Code::none ? Diagnostic::Level::info : Diagnostic::Level::warning;
    out_.diagnostics.push_back({level, "standing by: " + standing.reason, standing.fault});
    reported_reason_ = std::move(standing.reason);
}

}  // namespace wipecast::detail
