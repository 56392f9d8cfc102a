#include "node/core/sources.hpp"

#include <algorithm>
#include <new>

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"
#include "lib/wire/guard_checks.hpp"

namespace wipecast::detail {
namespace {

/// While the broker accepts nothing, a newer watermark takes the place of the last of these.
constexpr std::size_t max_watermarks_held = 4;

bool is_answered(const std::shared_ptr<const ChunkOutcome>& outcome) {
    return outcome->latest().state != Receipt::State::queued;
}

/// As a TOML string. An entity has no control characters.
std::string toml_text(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text)
        quoted += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    return quoted + '"';
}

}  // namespace

void Sources::open(std::string_view source, std::function<void()> on_mark) {
    check_source_name(source);
    if (!served_.try_emplace(std::string(source), Served{.on_mark = std::move(on_mark)}).second) {
        throw UsageError("this node already serves the source " + quote(source));
    }
}

void Sources::close(std::string_view source) noexcept {
    served_.erase(served_.find(source));
    try {
        // So that another process does not wait for us to vouch for its gap.
        if (session_->joined() && session_->welcome().revision >= 1)
            session_->send(Watermark{.source = std::string(source)});
    } catch (const std::bad_alloc&) {  // The broker notices our silence instead.
    }
}

void Sources::set_coverage(std::string_view source, std::string_view entity, std::string trouble) {
    check_guardable(entity);
    Served& served = find(source);
    const auto known = served.entities.find(entity);
    if (known == served.entities.end() && served.entities.size() == max_entities_per_source) {
        throw InvalidInput("a source has at most " + std::to_string(max_entities_per_source) + " entities",
                           Code::over_limit);
    }
    trouble = fit_text(trouble, max_reason_bytes / 2);
    if (known != served.entities.end() && !trouble.empty() && trouble == known->second.trouble) return;
    served.entities[std::string(entity)] = {.epoch = ++last_epoch_, .trouble = std::move(trouble)};
    served.send_due = long_ago;
}

std::optional<Mark> Sources::take_mark(std::string_view source) { return std::exchange(find(source).untaken, {}); }

void Sources::vouch(std::string_view source, Mark mark) {
    std::vector<HeldWatermark>& held = find(source).held;
    held.push_back({mark, outbox_->unanswered_outcomes()});
    if (held.size() > max_watermarks_held) held.erase(held.end() - 2);
}

void Sources::on_session() {
    for (auto& [source, served] : served_) served.send_due = long_ago;
}

void Sources::on_mark(const MarkRequest& request, std::uint64_t run) {
    const auto found = served_.find(request.source);
    if (found == served_.end()) return;
    std::optional<Mark>& untaken = found->second.untaken;
    if (!untaken || untaken->run != run || untaken->number < request.mark) untaken = {run, request.mark};
    found->second.on_mark();
}

void Sources::on_gaps(const Gaps& gaps) {
    const auto found = served_.find(gaps.source);
    if (found == served_.end()) return;
    Served& served = found->second;
    for (const GapVerdict& verdict : gaps.verdicts) {
        const auto entity = served.entities.find(verdict.entity);
        if (entity == served.entities.end()) continue;
        Covered& covered = entity->second;
        if (covered.epoch != verdict.epoch || covered.unbroken || covered.reset || !covered.trouble.empty()) continue;
        if (verdict.must_reset) {
            announce_reset(entity->first, covered);
        } else {
            covered.unbroken = true;
            served.send_due = long_ago;
        }
    }
    warn_of_unguarded(served, gaps);
}

void Sources::announce_reset(const std::string& entity, Covered& covered) {
    covered.reset = outbox_->add(entity, {.code = reset_code}).outcome;
    out_->report(Diagnostic::Level::info, Code::reset,
                 "resetting " + quote(entity) + ", as its source cannot vouch for what came before");
}

void Sources::on_refused(std::string_view entity) noexcept {
    for (auto& [source, served] : served_) {
        for (auto& [name, covered] : served.entities) {
            // A full outbox makes a reset of `all` stand for any event.
            if (name != entity && entity != built_in::all) continue;
            covered.epoch = ++last_epoch_;
            covered.unbroken = false;
            covered.reset = nullptr;
        }
    }
}

void Sources::warn_of_unguarded(Served& served, const Gaps& gaps) {
    std::string list;
    bool is_news = false;
    for (const std::string& entity : gaps.unguarded) {
        if (!served.entities.contains(entity)) continue;
        is_news = served.warned_of.insert(entity).second || is_news;
        list += (list.empty() ? "" : ", ") + toml_text(entity);
    }
    if (!is_news) return;
    const std::string lines = "`[[guard]]`, `source = " + toml_text(gaps.source) + "`, `entities = [" + list + "]`";
    out_->report(Diagnostic::Level::warning, Code::unguarded,
                 printable(gaps.advice.empty()
                               ? "the broker has no guard for this source, so caches go on serving if it stops; give "
                                 "the broker's configuration these three lines: " +
                                     lines
                               : gaps.advice + " (unguarded: " + list + ')'));
}

void Sources::serve_old_broker(const std::string& source, Served& served) {
    for (auto& [entity, covered] : served.entities) {
        if (!covered.unbroken && !covered.reset && covered.trouble.empty()) announce_reset(entity, covered);
    }
    if (!served.warned_of.insert("").second) return;
    out_->report(Diagnostic::Level::warning, Code::unsupported,
                 "the broker is too old for guards, so caches go on serving if the source " + quote(source) +
                     " stops; upgrade it");
}

void Sources::note_acceptances(Served& served) {
    for (auto& [entity, covered] : served.entities) {
        if (!covered.reset || !covered.reset->latest().accepted) continue;
        covered.reset = nullptr;
        covered.unbroken = true;
        served.send_due = long_ago;
    }
    while (!served.held.empty()) {
        HeldWatermark& first = served.held.front();
        while (!first.unanswered.empty() && is_answered(first.unanswered.back())) first.unanswered.pop_back();
        if (!first.unanswered.empty()) return;
        served.vouched = first.mark;
        served.held.erase(served.held.begin());
        served.send_due = long_ago;
    }
}

void Sources::send(const std::string& source, Served& served, Instant now) {
    Watermark watermark{
        .source = source, .mark_run = served.vouched.run, .mark = served.vouched.number, .backlog = served.backlog};
    bool has_gap = false;
    for (const auto& [entity, covered] : served.entities) {
        watermark.entities.push_back({entity, covered.epoch, covered.unbroken, covered.trouble});
        has_gap = has_gap || (!covered.unbroken && covered.trouble.empty());
    }
    const Welcome& welcome = session_->welcome();
    welcome.revision >= 1 ? session_->send(std::move(watermark)) : serve_old_broker(source, served);
    served.send_due =
        now + std::min<Duration>(Duration(welcome.lease) / 3, has_gap ? welcome.ack_timeout : welcome.lease);
}

void Sources::advance(Instant now) {
    for (auto& [source, served] : served_) {
        note_acceptances(served);
        if (session_->joined() && now >= served.send_due) send(source, served, now);
    }
}

Instant Sources::next_deadline() const {
    Instant deadline = never;
    if (!session_->joined()) return deadline;
    for (const auto& [source, served] : served_) deadline = std::min(deadline, served.send_due);
    return deadline;
}

}  // namespace wipecast::detail
