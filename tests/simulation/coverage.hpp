#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wipecast::sim {

// clang-format off
#define WIPECAST_SIM_SIGHTS(X) \
    X(events_accepted) X(events_heard) X(prompt_deliveries) X(built_in_events_heard) X(announced_resets_heard) \
    X(ordered_resets_heard) X(joining_resets_heard) X(events_observed) X(events_heard_by_every) X(listener_throws) \
    X(reset_throws) X(second_tries) X(slow_calls) X(registrations) X(late_registrations) X(unregistrations) X(hits) \
    X(hasty_registrations) X(starts_over) \
    X(misses) X(bypasses) X(shared_loads) X(overlapped_loads) X(nested_loads) X(failed_loads) X(waits_for_room) \
    X(batch_loads) X(abandoned_loads) X(abandoned_waits) X(forgotten_lookups) X(loads_during_evictions) \
    X(trailing_replicas) X(shared_budgets) X(verified_hits) X(unannounced_writes) X(kept_hits) X(unheard_nestings) \
    X(commits_held) X(lost_slots) X(changed_tables) X(gaps_reset) X(gaps_vouched_for) X(grants_held_for_sources) \
    X(clean_syncs) X(fenced_syncs) X(late_guards) X(refused_commits) \
    X(clean_receipts) X(fenced_receipts) X(reset_receipts) X(undetailed_receipts) X(collapses) X(full_inboxes) \
    X(gaps_reported) X(retransmissions) X(failures) X(withheld_grants) X(trimmed_records) X(frames_lost) \
    X(frames_doubled) X(frames_overtaken) X(frames_from_old_connections) X(one_way_cuts) X(two_way_cuts) \
    X(disconnections) X(node_pauses) X(node_crashes) X(clean_closes) X(broker_pauses) X(broker_crashes) \
    X(new_histories) X(recovered_logs) X(replays_across_runs) X(uncommitted_kept) X(uncommitted_lost) \
    X(lost_pasts_noticed) X(failovers) X(handovers) X(planned_stops) X(lapsed_terms) X(lapses_in_a_pause) \
    X(lost_races) X(refused_renewals) X(refused_appends) X(repeated_appends) X(late_requests) X(hellos_sent_away) \
    X(hellos_kept) X(resumptions_after_failover) X(cuts_from_store) X(store_outages) X(store_restarts) X(store_rollbacks) X(hidden_brokers) \
    X(forgettings) X(numbers_skipped) X(resets_for_forgetting) X(refusals) X(deliveries_without_broadcasts) X(straggler_ranges) \
    X(sliced_commits) X(inbox_collapses) X(events_purged) X(events_purged_again) X(outside_resets) X(holds_released) \
    X(durables_recovered) X(durables_resumed) X(durables_forgotten) X(names_refused) X(absent_receipts) \
    X(absent_in_status) X(prompt_purges) X(shared_frames) X(held_broadcasts) X(acceptances_folded) \
    X(acceptances_not_folded) X(laggards_named) X(laggards_unknown) X(late_listeners_reset)
// clang-format on

/// What a run must have come across for its passing to mean anything.
enum class Seen : std::uint8_t {
#define WIPECAST_SIM_ENUMERATOR(name) name,
    WIPECAST_SIM_SIGHTS(WIPECAST_SIM_ENUMERATOR)
};

#define WIPECAST_SIM_NAME(name) std::string_view(#name),
inline constexpr std::array sight_names{WIPECAST_SIM_SIGHTS(WIPECAST_SIM_NAME)};

using Coverage = std::array<std::uint64_t, sight_names.size()>;

}  // namespace wipecast::sim
