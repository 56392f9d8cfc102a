#include "tests/simulation/describe.hpp"

#include <sstream>

#include "lib/wire/codec.hpp"
#include "lib/wire/stragglers.hpp"

namespace wipecast::sim {
namespace {

using namespace detail;

template <typename Order>
std::ostream& operator<<(std::ostream& out, Ordinal<Order> place) {
    return out << place.value();
}

template <typename Body>
void print(std::ostream& /*out*/, const Body& /*body*/) {}

void print(std::ostream& out, const Hello& hello) {
    out << " attempt " << hello.attempt << ", saw history " << hello.history << " to position " << hello.position;
}

void print(std::ostream& out, const Subscribe& request) {
    out << " #" << request.request;
    for (const std::string& entity : request.drop) out << " -" << entity;
    for (const Cursor& cursor : request.add) {
        out << " +" << cursor.entity;
        if (cursor.resume) out << '@' << cursor.applied << '/' << cursor.received;
    }
    if (request.scan != Scan::none) out << (request.scan == Scan::from_head ? " scan from head" : " scan from start");
    if (request.complete) out << " complete";
}

void print(std::ostream& out, const Announce& announce) {
    for (const Chunk& chunk : announce.chunks) out << " #" << chunk.id << ':' << chunk.entity << '*' << chunk.count;
}

void print(std::ostream& out, const Ack& ack) {
    for (const EntityAck& item : ack.entities) {
        out << ' ' << item.entity << " applied " << item.applied << " received " << item.received;
        if (item.missing_through > 0) out << " missing through " << item.missing_through;
        if (item.throws > 0) out << " throws " << item.throws;
        if (ack.request > 0) out << " unfinished " << item.unfinished << (item.joining ? " joining" : "");
        out << (item.full ? " full;" : ";");
    }
}

void print(std::ostream& out, const Heartbeat& heartbeat) {
    out << " #" << heartbeat.beat << (heartbeat.unheard.empty() ? "" : ", hears no broadcasts");
}

void print(std::ostream& out, const Welcome& welcome) {
    out << " attempt " << welcome.attempt << ", history " << welcome.history;
}

void print(std::ostream& out, const Standby& standby) { out << " attempt " << standby.attempt; }

void print(std::ostream& out, const Subscribed& reply) {
    out << " #" << reply.request;
    for (const Start& start : reply.starts) out << ' ' << start.entity << '@' << start.start << '/' << start.head;
    if (reply.resumed) out << ", resumed";
    if (!reply.refusal.empty()) out << ", refused: " << reply.refusal;
}

void print(std::ostream& out, const Events& events) {
    for (const detail::Batch& batch : events.batches)
        out << ' ' << batch.entity << ' ' << batch.first << '-' << batch.last();
}

void print(std::ostream& out, const Safe& safe) {
    for (const SafePoint& point : safe.points) out << ' ' << point.entity << ' ' << point.through;
}

void print(std::ostream& out, const Query& query) { out << " #" << query.id << " forget " << query.search.entity; }
void print(std::ostream& out, const Report& report) { out << " #" << report.id << ' ' << report.refusal; }
void print(std::ostream& out, const Retry& retry) { out << ' ' << retry.entity << ' ' << retry.sequence; }
void print(std::ostream& out, const ResetOrder& order) { out << ' ' << order.entity << " through " << order.through; }
void print(std::ostream& out, const Accepted& accepted) { out << " through #" << accepted.through; }

void print(std::ostream& out, const Grant& grant) {
    out << " #" << grant.beat;
    for (const Behind& item : grant.behind) {
        out << ' ' << item.entity << (item.withheld ? " withheld at " : " from ") << item.head;
    }
}

void print(std::ostream& out, const Settled& settled) {
    for (const ChunkReceipt& receipt : settled.receipts) {
        out << " #" << receipt.id << ": " << receipt.applied << " applied";
        for (const ChunkStraggler& node : stragglers_of(receipt, settled.ranges)) {
            out << ", " << node.node << (node.absent ? " absent" : node.fenced ? " fenced" : " reset");
        }
    }
}

void print(std::ostream& out, const MarkRequest& request) { out << ' ' << request.source << ' ' << request.mark; }

void print(std::ostream& out, const Watermark& watermark) {
    out << ' ' << watermark.source << ' ' << watermark.mark << " of run " << watermark.mark_run;
    for (const detail::Coverage& each : watermark.entities) {
        out << ", " << each.entity << '#' << each.epoch << (each.unbroken ? "" : " broken ") << each.trouble;
    }
}

void print(std::ostream& out, const Gaps& gaps) {
    for (const GapVerdict& gap : gaps.verdicts) {
        out << ' ' << gap.entity << '#' << gap.epoch << (gap.must_reset ? " must be reset" : " is vouched for");
    }
}

void print(std::ostream& out, const SyncRequest& request) {
    out << " #" << request.id;
    for (const std::string& entity : request.entities) out << ' ' << entity;
}

void print(std::ostream& out, const Synced& synced) { out << " #" << synced.id << ' ' << synced.reason; }

template <typename Message>
std::string line_of(const Message& message) {
    std::ostringstream out;
    std::visit([&]<typename Body>(const Body& body) { print(out << Body::type, body); }, message.body);
    out << " (run " << message.run << ", session " << message.session << ')';
    return out.str();
}

}  // namespace

std::string describe(const NodeMessage& message) { return line_of(message); }

std::string describe_broker_frame(std::string_view frame) {
    const std::optional<BrokerMessage> message = decode_broker_message(frame);
    return message ? line_of(*message) : "the echo of a probe";
}

}  // namespace wipecast::sim
