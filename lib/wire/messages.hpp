#pragma once

// Every message of docs/protocol.md, as a plain struct. `fields` lists the members in wire order.
// Where there is a `required`, the fields after that many may be absent, and are left out while they are unset.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include <wipecast/code.hpp>
#include <wipecast/status.hpp>

#include "lib/os/clock.hpp"
#include "lib/wire/numbers.hpp"

namespace wipecast::detail {

inline constexpr std::uint64_t protocol_version = 1;
/// What a node understands beyond the first release of its version. From 1: `Settled::ranges` and `Stalled`.
inline constexpr std::uint64_t protocol_revision = 1;
/// The same for a broker. From 1: `Watermark` and `SyncRequest`. From 2: durable nodes.
inline constexpr std::uint64_t broker_revision = 2;

/// Events packed as in block.hpp. Shared, because the log, the inbox and retransmissions all hold the same bytes.
using Block = std::shared_ptr<const std::string>;

/// A list is split over several messages once it reaches this many bytes.
inline constexpr std::size_t page_bytes = std::size_t{64} << 10;
inline constexpr std::size_t max_cursors_per_request = 1024;
inline constexpr std::size_t max_caches_per_heartbeat = 256;
inline constexpr std::size_t max_unannounced_per_heartbeat = 8;
/// For one source, guard or sync.
inline constexpr std::size_t max_entities_per_source = 1024;
/// In `Start::head`: the subscription is confirmed, but its grant is withheld.
inline constexpr Sequence unreachable_head = INT64_MAX;
/// The longest reason, or other free text, that travels.
inline constexpr std::size_t max_reason_bytes = 1024;

// ---- From a node ----

struct Hello {
    static constexpr std::string_view type = "hello";
    std::uint64_t oldest_version = protocol_version;
    std::uint64_t newest_version = protocol_version;
    std::uint64_t attempt = 0;  ///< Grows with each new session that the node asks for.
    std::uint64_t id = 0;
    std::string name{};
    std::string host{};
    bool observer = false;
    // The past that the node has seen, so that the broker can notice a log that went back in time.
    std::uint64_t history = 0;
    std::uint64_t run = 0;
    Position position = 0;
    std::uint64_t revision = 0;
    bool durable = false;
    static constexpr std::size_t required = 10;
    static auto fields(auto& m) {
        return std::tie(m.oldest_version, m.newest_version, m.attempt, m.id, m.name, m.host, m.observer, m.history,
                        m.run, m.position, m.revision, m.durable);
    }
};

struct Cursor {
    std::string entity{};
    bool resume = false;  ///< False: start at the head, and ignore the numbers.
    Sequence received = 0;
    Sequence applied = 0;
    static auto fields(auto& m) { return std::tie(m.entity, m.resume, m.received, m.applied); }
};

/// How to take up the entities that a subscriber to every entity has not named.
enum class Scan : std::uint8_t { none, from_head, from_start };

struct Subscribe {
    static constexpr std::string_view type = "subscribe";
    std::uint64_t request = 0;  ///< From 1 in each session; one is outstanding at a time.
    std::vector<std::string> drop{};
    std::vector<Cursor> add{};
    bool complete = false;  ///< The node holds nothing from an earlier session that it has not now added again.
    bool every = false;     ///< The node takes every entity, so the limit on its entities does not apply.
    Scan scan = Scan::none;
    std::string after{};  ///< Scan the entities that sort after this one.
    static auto fields(auto& m) { return std::tie(m.request, m.drop, m.add, m.complete, m.every, m.scan, m.after); }
};

/// Events of one entity from one announcer: the unit of acceptance, of the log and of receipts.
struct Chunk {
    std::uint64_t id = 0;
    std::string entity{};
    std::uint64_t count = 0;
    Block block{};
    static auto fields(auto& m) { return std::tie(m.id, m.entity, m.count, m.block); }
};

struct Announce {
    static constexpr std::string_view type = "announce";
    std::uint64_t oldest = 0;  ///< The announcer has had an answer for every id below this.
    std::vector<Chunk> chunks{};
    bool patient = false;  ///< Nobody is likely to wait for `Accepted`, so a prompt `Settled` may stand for it.
    static constexpr std::size_t required = 2;
    static auto fields(auto& m) { return std::tie(m.oldest, m.chunks, m.patient); }
};

/// All that the broker needs to know of one node on one entity, so any ack makes up for those lost before it.
struct EntityAck {
    std::string entity{};
    Sequence received = 0;
    Sequence applied = 0;
    Sequence missing_through = 0;  ///< A nack: later events have come, but not those from `received` + 1 to this.
    bool full = false;             ///< The inbox has no room; send nothing until an ack says otherwise.
    std::uint64_t throws = 0;      ///< A nack: a listener has thrown this often at event `applied` + 1.
    std::string trouble{};         ///< What it threw; or, with `throws` 0, what a reset threw.
    // Only a durable node sets these two.
    Sequence unfinished = 0;  ///< The first event whose work is not over; 0 while that of a joining reset is not.
    bool joining = false;     ///< It has still to apply a joining reset.
    static constexpr std::size_t required = 7;
    static auto fields(auto& m) {
        return std::tie(m.entity, m.received, m.applied, m.missing_through, m.full, m.throws, m.trouble, m.unfinished,
                        m.joining);
    }
};

struct Ack {
    static constexpr std::string_view type = "ack";
    std::uint64_t number = 0;  ///< Grows with each ack, so that an overtaken one is ignored.
    std::vector<EntityAck> entities{};
    std::uint64_t request = 0;  ///< From a durable node: the last `Subscribed` that it has taken in.
    static constexpr std::size_t required = 2;
    static auto fields(auto& m) { return std::tie(m.number, m.entities, m.request); }
};

/// A cached value differed from the database, and no event came.
struct UnannouncedWrite {
    std::uint64_t number = 0;  ///< Grows with each, so that one which is sent again is recorded once.
    std::string entity{};
    std::string key{};
    bool operator==(const UnannouncedWrite&) const = default;
    static auto fields(auto& m) { return std::tie(m.number, m.entity, m.key); }
};

struct Heartbeat {
    static constexpr std::string_view type = "heartbeat";
    std::uint64_t beat = 0;
    std::string unheard{};  ///< The events address, while the node cannot hear it and wants its events on control.
    std::vector<CacheStatus> caches{};  ///< Sorted by entity.
    std::vector<UnannouncedWrite> unannounced{};
    static constexpr std::size_t required = 1;
    static auto fields(auto& m) { return std::tie(m.beat, m.unheard, m.caches, m.unannounced); }
};

/// For `forget`, the search's `entity` is the name of the durable node.
enum class Subject : std::uint8_t { status, failures, log, forget };

/// What to look for in the log, and where. Each report gives back the search that goes on from it.
struct LogSearch {
    std::string entity{};
    bool by_key = false;
    std::string key{};
    Millis since{};
    std::uint64_t history = 0;
    Position position = 0;    ///< The search is over when this is beyond `through`.
    std::uint64_t index = 0;  ///< Of the next event in that batch.
    Position through = 0;
    static auto fields(auto& m) {
        return std::tie(m.entity, m.by_key, m.key, m.since, m.history, m.position, m.index, m.through);
    }
};

struct Query {
    static constexpr std::string_view type = "query";
    std::uint64_t id = 0;
    Subject subject = Subject::status;
    LogSearch search{};
    static auto fields(auto& m) { return std::tie(m.id, m.subject, m.search); }
};

/// How a source stands with one entity.
struct Coverage {
    std::string entity{};
    std::uint64_t epoch = 0;  ///< Grows with each gap.
    bool unbroken = false;    ///< The gap before this epoch has been closed, so the watermark counts.
    std::string trouble{};    ///< Why commits may be missed now; empty if they are not.
    static auto fields(auto& m) { return std::tie(m.entity, m.epoch, m.unbroken, m.trouble); }
};

/// All that was visible when a mark came has been accepted. It is also sent without a mark, to ask for one.
struct Watermark {
    static constexpr std::string_view type = "watermark";
    std::string source{};
    std::uint64_t mark_run = 0;
    std::uint64_t mark = 0;
    std::vector<Coverage> entities{};
    std::uint64_t backlog = 0;
    static auto fields(auto& m) { return std::tie(m.source, m.mark_run, m.mark, m.entities, m.backlog); }
};

struct SyncRequest {
    static constexpr std::string_view type = "sync";
    std::uint64_t id = 0;
    std::vector<std::string> entities{};
    static auto fields(auto& m) { return std::tie(m.id, m.entities); }
};

struct Goodbye {
    static constexpr std::string_view type = "goodbye";
    static auto fields(auto& /*m*/) { return std::tie(); }
};

struct NodeMessage {
    std::uint64_t run = 0;
    std::uint64_t session = 0;
    Secret secret = 0;
    std::variant<Hello, Subscribe, Announce, Ack, Heartbeat, Query, Goodbye, Watermark, SyncRequest> body{};
    static auto header(auto& m) { return std::tie(m.run, m.session, m.secret); }
};

// ---- From the broker ----

struct Welcome {
    static constexpr std::string_view type = "welcome";
    std::uint64_t version = protocol_version;
    std::uint64_t attempt = 0;
    std::uint64_t history = 0;
    std::string events{};
    Millis lease{};
    Millis ack_timeout{};
    bool may_reset_all = true;
    std::uint64_t revision = 0;
    static constexpr std::size_t required = 7;
    static auto fields(auto& m) {
        return std::tie(m.version, m.attempt, m.history, m.events, m.lease, m.ack_timeout, m.may_reset_all, m.revision);
    }
};

/// The answer to a hello that cannot be served.
struct Rejected {
    static constexpr std::string_view type = "rejected";
    std::string reason{};
    Code code = Code::none;  ///< `unavailable` while another process holds the durable name.
    static constexpr std::size_t required = 1;
    static auto fields(auto& m) { return std::tie(m.reason, m.code); }
};

/// The answer to a hello from a broker that does not lead: try another.
struct Standby {
    static constexpr std::string_view type = "standby";
    std::uint64_t attempt = 0;
    BrokerStatus broker{};
    static auto fields(auto& m) { return std::tie(m.attempt, m.broker); }
};

/// The answer to a message from a session that this broker does not have, which it names.
struct Rejoin {
    static constexpr std::string_view type = "rejoin";
    std::uint64_t run = 0;
    std::uint64_t session = 0;
    static auto fields(auto& m) { return std::tie(m.run, m.session); }
};

struct Start {
    std::string entity{};
    Sequence start = 0;  ///< Delivery begins after this.
    Sequence head = 0;
    static auto fields(auto& m) { return std::tie(m.entity, m.start, m.head); }
};

struct Subscribed {
    static constexpr std::string_view type = "subscribed";
    std::uint64_t request = 0;
    std::vector<Start> starts{};
    bool more = false;      ///< The scan goes on after the last of `starts`.
    std::string refusal{};  ///< Why an added entity is missing from `starts`.
    /// For a durable node: what it had no cursor for starts at its stored one. Otherwise that owes a reset.
    bool resumed = false;
    static constexpr std::size_t required = 4;
    static auto fields(auto& m) { return std::tie(m.request, m.starts, m.more, m.refusal, m.resumed); }
};

struct SafePoint {
    std::string entity{};
    Sequence through = 0;
    static auto fields(auto& m) { return std::tie(m.entity, m.through); }
};

/// Tells a durable node how far every node that is not durable has applied an entity's events, or is fenced.
struct Safe {
    static constexpr std::string_view type = "safe";
    std::vector<SafePoint> points{};
    static auto fields(auto& m) { return std::tie(m.points); }
};

/// An accepted chunk.
struct Batch {
    std::string entity{};
    Sequence first = 0;
    std::uint64_t count = 0;
    std::string origin{};
    std::uint64_t origin_id = 0;
    Block block{};
    [[nodiscard]] Sequence last() const { return first + count - 1; }
    static auto fields(auto& m) { return std::tie(m.entity, m.first, m.count, m.origin, m.origin_id, m.block); }
};

/// A broadcast or a retransmission.
struct Events {
    static constexpr std::string_view type = "events";
    std::vector<Batch> batches{};
    static auto fields(auto& m) { return std::tie(m.batches); }
};

/// Shows that the events channel is alive.
struct Pulse {
    static constexpr std::string_view type = "pulse";
    static auto fields(auto& /*m*/) { return std::tie(); }
};

/// The retransmission of an event at which a listener threw. The node still has the event.
struct Retry {
    static constexpr std::string_view type = "retry";
    std::string entity{};
    Sequence sequence = 0;
    std::uint64_t throws = 0;
    static auto fields(auto& m) { return std::tie(m.entity, m.sequence, m.throws); }
};

struct ResetOrder {
    static constexpr std::string_view type = "reset";
    std::string entity{};
    Sequence through = 0;
    std::string reason{};
    bool nothing_missed = false;  ///< The node has had every event up to `through`, whose other numbers are unused.
    static constexpr std::size_t required = 3;
    static auto fields(auto& m) { return std::tie(m.entity, m.through, m.reason, m.nothing_missed); }
};

struct Behind {
    std::string entity{};
    Sequence head = 0;
    bool withheld = false;
    std::string source{};  ///< If it is withheld for a source that lags, the name of that.
    static constexpr std::size_t required = 3;
    static auto fields(auto& m) { return std::tie(m.entity, m.head, m.withheld, m.source); }
};

struct Grant {
    static constexpr std::string_view type = "grant";
    std::uint64_t beat = 0;
    std::uint64_t part = 0;  ///< From 0. The grant counts only when all parts have come, in order.
    bool last = true;
    std::vector<Behind> behind{};
    Millis max_lag{};  ///< The longest of the broker's guards.
    static constexpr std::size_t required = 4;
    static auto fields(auto& m) { return std::tie(m.beat, m.part, m.last, m.behind, m.max_lag); }
};

struct Accepted {
    static constexpr std::string_view type = "accepted";
    std::uint64_t through = 0;  ///< Every chunk up to this id that was not refused.
    Millis settles_within{};    ///< By then no grant from before the acceptance is left.
    Millis startup_wait{};      ///< What remains of the wait after the broker's start.
    static auto fields(auto& m) { return std::tie(m.through, m.settles_within, m.startup_wait); }
};

struct Refused {
    static constexpr std::string_view type = "refused";
    std::uint64_t id = 0;
    std::string reason{};
    Code code = Code::none;
    static constexpr std::size_t required = 2;
    static auto fields(auto& m) { return std::tie(m.id, m.reason, m.code); }
};

/// Answers an announcement that must wait for the store.
struct Stalled {
    static constexpr std::string_view type = "stalled";
    std::string reason{};
    static auto fields(auto& m) { return std::tie(m.reason); }
};

struct ChunkStraggler {
    std::string node{};
    std::uint64_t node_id = 0;
    bool fenced = false;        ///< Otherwise it was reset.
    std::uint64_t applied = 0;  ///< It did apply this many of the chunk's first events.
    std::string reason{};
    bool absent = false;  ///< It is durable, so being fenced does not stop its cache.
    static constexpr std::size_t required = 5;
    static auto fields(auto& m) { return std::tie(m.node, m.node_id, m.fenced, m.applied, m.reason, m.absent); }
};

/// One node as a straggler at any number of consecutive events of one entity.
struct StragglerRange {
    std::string node{};
    std::uint64_t node_id = 0;
    bool fenced = false;  ///< Otherwise it was reset.
    Sequence first = 0;
    Sequence last = 0;
    std::string reason{};
    bool absent = false;
    bool operator==(const StragglerRange&) const = default;
    static constexpr std::size_t required = 6;
    static auto fields(auto& m) { return std::tie(m.node, m.node_id, m.fenced, m.first, m.last, m.reason, m.absent); }
};
/// Shared by all the receipts that they concern, so that dead nodes cost nothing for each event. Null if none.
using StragglerRanges = std::shared_ptr<const std::vector<StragglerRange>>;

struct ChunkReceipt {
    std::uint64_t id = 0;
    std::uint64_t applied = 0;
    std::vector<ChunkStraggler> stragglers{};
    // The chunk's events, if its stragglers are to be found in the message's ranges instead.
    Sequence first = 0;
    Sequence last = 0;
    static constexpr std::size_t required = 3;
    static auto fields(auto& m) { return std::tie(m.id, m.applied, m.stragglers, m.first, m.last); }
};

struct Settled {
    static constexpr std::string_view type = "settled";
    std::vector<ChunkReceipt> receipts{};
    StragglerRanges ranges{};
    static constexpr std::size_t required = 1;
    static auto fields(auto& m) { return std::tie(m.receipts, m.ranges); }
};

/// Tells an announcer that a node used up its attempts at one of its events.
struct Failed {
    static constexpr std::string_view type = "failed";
    Failure failure{};
    static auto fields(auto& m) { return std::tie(m.failure); }
};

/// Asks a source for a watermark.
struct MarkRequest {
    static constexpr std::string_view type = "mark";
    std::string source{};
    std::uint64_t mark = 0;
    static auto fields(auto& m) { return std::tie(m.source, m.mark); }
};

struct GapVerdict {
    std::string entity{};
    std::uint64_t epoch = 0;
    bool must_reset = false;  ///< Otherwise another process has vouched for the gap.
    static auto fields(auto& m) { return std::tie(m.entity, m.epoch, m.must_reset); }
};

/// The answer to a watermark, if there is anything to say.
struct Gaps {
    static constexpr std::string_view type = "gaps";
    std::string source{};
    std::vector<GapVerdict> verdicts{};
    std::vector<std::string> unguarded{};  ///< Its entities that no guard of this source names.
    std::string advice{};                  ///< What is amiss with those, unless it is simply that a guard is missing.
    static auto fields(auto& m) { return std::tie(m.source, m.verdicts, m.unguarded, m.advice); }
};

struct Synced {
    static constexpr std::string_view type = "synced";
    std::uint64_t id = 0;
    bool refused = false;
    Code code = Code::none;
    std::string reason{};
    std::uint64_t applied = 0;
    std::vector<ChunkStraggler> stragglers{};
    static auto fields(auto& m) { return std::tie(m.id, m.refused, m.code, m.reason, m.applied, m.stragglers); }
};

/// The answer to a query, in parts like a grant.
struct Report {
    static constexpr std::string_view type = "report";
    std::uint64_t id = 0;
    std::uint64_t part = 0;
    bool last = true;
    std::string refusal{};
    BrokerStatus broker{};
    std::vector<NodeStatus> nodes{};
    std::vector<LostNode> lost{};
    std::vector<Failure> failures{};
    std::vector<LoggedEvent> events{};
    LogSearch search{};
    Code code = Code::none;  ///< Of the refusal.
    std::vector<SourceStatus> sources{};
    static constexpr std::size_t required = 10;
    static auto fields(auto& m) {
        return std::tie(m.id, m.part, m.last, m.refusal, m.broker, m.nodes, m.lost, m.failures, m.events, m.search,
                        m.code, m.sources);
    }
};

struct BrokerMessage {
    std::uint64_t run = 0;
    std::uint64_t session = 0;  ///< 0 on the events channel.
    Position position = 0;      ///< The end of the log when this was sent.
    std::variant<Welcome, Rejected, Rejoin, Subscribed, Events, Pulse, Retry, ResetOrder, Grant, Accepted, Refused,
                 Settled, Failed, Report, Standby, Stalled, MarkRequest, Gaps, Synced, Safe>
        body{};
    static auto header(auto& m) { return std::tie(m.run, m.session, m.position); }
};

}  // namespace wipecast::detail
