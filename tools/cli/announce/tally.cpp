#include "tools/cli/announce/tally.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <nlohmann/json.hpp>

#include <wipecast/text.hpp>

#include "lib/json/forms.hpp"
#include "tools/cli/output/table.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

std::vector<Tally::StragglingNode> stragglers_by_name(const Tally& tally) {
    std::vector<Tally::StragglingNode> nodes;
    nodes.reserve(tally.stragglers.size());
    for (const auto& [id, node] : tally.stragglers) nodes.push_back(node);
    std::ranges::stable_sort(nodes, {}, [](const Tally::StragglingNode& node) { return node.straggler.node; });
    return nodes;
}

/// From the least grave to the gravest.
constexpr std::array<std::string_view, 3> outcome_words{"reset", "fenced", "absent"};

std::size_t gravity_of(const Straggler& straggler) {
    if (straggler.absent) return 2;
    return straggler.outcome == Straggler::Outcome::fenced ? 1 : 0;
}

std::string who_applied(const Tally& tally) {
    if (!tally.fewest_applied) return "who applied is not known";
    std::string text = grouped(*tally.fewest_applied) + " applied";
    if (tally.events != 1) text = *tally.fewest_applied == 0 ? "some applied by no node" : "at least " + text + " each";
    for (std::size_t gravity = 0; gravity < outcome_words.size(); ++gravity) {
        const auto nodes = std::ranges::count_if(
            tally.stragglers, [&](const auto& entry) { return gravity_of(entry.second.straggler) == gravity; });
        if (nodes != 0) text += ", " + std::to_string(nodes) + " " + std::string(outcome_words.at(gravity));
    }
    if (tally.undetailed != 0) text += " (not known for " + counted(tally.undetailed, "event") + ")";
    return text;
}

}  // namespace

void Tally::add(const Receipt& receipt) {
    const Receipt::State before = state();
    ++events;
    if (receipt.accepted()) ++accepted;
    if (receipt.state == Receipt::State::refused && refused++ == 0) refusal = receipt.reason;
    if (receipt.settled()) ++settled;
    if (code == Code::none || state() != before) code = receipt.code;
    if (!receipt.settled()) return;
    if (!receipt.detailed) {
        if (undetailed++ == 0) lack_of_detail = receipt.reason;
        return;
    }
    fewest_applied = std::min<std::uint64_t>(receipt.applied, fewest_applied.value_or(receipt.applied));
    for (const Straggler& straggler : receipt.stragglers) {
        StragglingNode& node = stragglers[straggler.node_id];
        if (node.events++ == 0 || gravity_of(straggler) > gravity_of(node.straggler)) node.straggler = straggler;
    }
}

Receipt::State Tally::state() const {
    if (refused != 0) return Receipt::State::refused;
    if (settled == events) return Receipt::State::settled;
    return accepted == events ? Receipt::State::accepted : Receipt::State::queued;
}

std::string describe_absent(const Tally& tally) {
    std::vector<std::string> names;
    for (const Tally::StragglingNode& node : stragglers_by_name(tally)) {
        if (node.straggler.absent) names.push_back(node.straggler.node);
    }
    if (names.empty()) return {};
    return joined(names, 4) + (names.size() == 1 ? " is absent, and its cache" : " are absent, and their caches") +
           " may still serve the old value";
}

std::string format_tally(const Tally& tally, std::chrono::nanoseconds elapsed) {
    const bool usual = tally.stragglers.empty() && tally.undetailed == 0;
    std::string text = tally.events == 1 ? "" : counted(tally.events, "event") + " ";
    text += paint(usual ? Colour::green : Colour::yellow, to_string(tally.state())) + " in " + format_duration(elapsed);
    if (tally.events != 0 && tally.state() == Receipt::State::settled) text += ": " + who_applied(tally);

    std::vector<Row> rows;
    for (const auto& [straggler, events] : stragglers_by_name(tally)) {
        rows.push_back(
            {{straggler.node},
             {std::string(outcome_words.at(gravity_of(straggler))), straggler.absent ? Colour::red : Colour::yellow},
             {tally.events == 1 ? "" : counted(events, "event")},
             {straggler.reason}});
    }
    return text + "\n" + format_table({{}, {}, {.right_aligned = true}, {}}, rows, "  ");
}

std::string format_tally_as_json(const Tally& tally, std::chrono::nanoseconds elapsed) {
    detail::Json form{{"events", tally.events},
                      {"state", to_string(tally.state())},
                      {"applied", tally.fewest_applied.value_or(0)},
                      {"stragglers", detail::Json::array()},
                      {"accepted", tally.accepted},
                      {"detailed", tally.settled == tally.events && tally.undetailed == 0},
                      {"elapsed_ms", std::chrono::round<std::chrono::milliseconds>(elapsed).count()}};
    for (const auto& [straggler, events] : stragglers_by_name(tally)) {
        form["stragglers"].emplace_back(detail::json_of(straggler))["events"] = events;
    }
    if (tally.code != Code::none) form["code"] = to_string(tally.code);
    return detail::json_line(form);
}

}  // namespace wipecast::cli
