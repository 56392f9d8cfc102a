#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/source.hpp>

#include "node/core/outbox.hpp"

namespace wipecast::detail {

/// The sources that this node serves. It holds each watermark back until the events before it have been accepted, and
/// has an entity reset after a gap unless the broker says that another process has vouched for it.
/// The members are those of wipecast::Source. One that throws has changed nothing.
class Sources {
public:
    Sources(Session& session, Outbox& outbox, NodeEffects& out) : session_(&session), outbox_(&outbox), out_(&out) {}

    /// `on_mark` is called whenever a mark comes, and must not call the core.
    void open(std::string_view source, std::function<void()> on_mark);
    void close(std::string_view source) noexcept;
    /// An empty `trouble` covers the entity, and any other suspends it.
    void set_coverage(std::string_view source, std::string_view entity, std::string trouble);
    [[nodiscard]] std::optional<Mark> take_mark(std::string_view source);
    void vouch(std::string_view source, Mark mark);
    void set_backlog(std::string_view source, std::uint64_t count) { find(source).backlog = count; }

    void on_session();
    void on_mark(const MarkRequest& request, std::uint64_t run);
    void on_gaps(const Gaps& gaps);
    /// The broker has refused events of this entity, and they may have been a source's.
    void on_refused(std::string_view entity) noexcept;
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const;

private:
    struct Covered {
        std::uint64_t epoch = 0;
        bool unbroken = false;
        std::string trouble{};
        std::shared_ptr<const ChunkOutcome> reset{};  ///< The one that closes this epoch's gap, until it is accepted.
    };
    struct HeldWatermark {
        Mark mark{};
        std::vector<std::shared_ptr<const ChunkOutcome>> unanswered{};
    };
    struct Served {
        std::function<void()> on_mark{};
        std::map<std::string, Covered, std::less<>> entities{};
        std::optional<Mark> untaken{};
        std::vector<HeldWatermark> held{};  ///< Oldest first.
        Mark vouched{};
        std::uint64_t backlog = 0;
        Instant send_due = long_ago;
        std::set<std::string, std::less<>> warned_of{};
    };

    Served& find(std::string_view source) { return served_.find(source)->second; }
    void announce_reset(const std::string& entity, Covered& covered);
    void note_acceptances(Served& served);
    void warn_of_unguarded(Served& served, const Gaps& gaps);
    void serve_old_broker(const std::string& source, Served& served);
    void send(const std::string& source, Served& served, Instant now);

    Session* session_;
    Outbox* outbox_;
    NodeEffects* out_;
    std::map<std::string, Served, std::less<>> served_;
    std::uint64_t last_epoch_ = 0;
};

}  // namespace wipecast::detail
