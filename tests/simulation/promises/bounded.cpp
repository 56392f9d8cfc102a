#include "tests/simulation/promises/bounded.hpp"

namespace wipecast::sim {
namespace {

void check_size(const std::string& owner, const char* what, std::size_t size, std::size_t limit) {
    if (size <= limit) return;
    throw Violation(promise::bounded,
                    owner + " has " + std::to_string(size) + ' ' + what + " and the limit is " + std::to_string(limit));
}

}  // namespace

void check_log_size(const BrokerSettings& settings, const RecoveredLog& committed,
                    const std::deque<Record>& uncommitted, Position first_retained, Position accepted) {
    std::size_t logged = 0;
    std::size_t waiting = 0;
    for (const Record& record : committed.records) {
        if (record.position >= first_retained && record.position < accepted) logged += record.weight();
    }
    for (const Record& record : uncommitted) {
        if (&record != &uncommitted.back()) waiting += record.weight();
    }
    check_size("the broker", "bytes in its log", logged, settings.retain);
    check_size("the broker", "bytes in the store's next commits", waiting, settings.max_commit_bytes);
}

void check_broker_memory(const BrokerCore& core) {
    constexpr std::size_t largest_record = 1024;
    check_size("the broker", "bytes waiting for the store", core.uncommitted_bytes(),
               core.settings().max_uncommitted_bytes + largest_record);
}

void check_receipt_size(const Settled& settled, std::uint64_t revision) {
    if (revision == 0) {
        check_size("a receipt for a node of revision 0", "ranges", settled.ranges ? settled.ranges->size() : 0, 0);
        return;
    }
    for (const ChunkReceipt& receipt : settled.receipts)
        check_size("a receipt", "stragglers of its own", receipt.stragglers.size(), 0);
}

void check_pace_after_refusal(const std::string& node, const Announce& announce,
                              const std::set<std::uint64_t>& refused) {
    if (!refused.contains(announce.oldest - 1)) return;
    check_size(node, "chunks on the way after a refusal", announce.chunks.back().id - announce.oldest + 1, 1);
}

void SilentNodeCheck::on_sent(Secret node, const Events& events) {
    for (const detail::Batch& batch : events.batches) {
        std::set<Sequence>& sent = sent_[node][batch.entity];
        if (sent.insert(batch.first).second || batch.first == *sent.begin()) continue;
        throw Violation(promise::bounded, "the broker repeats more than one batch of " + batch.entity + " to n" +
                                              std::to_string(node.value()) + ", which is silent");
    }
}

void check_replay_size(const BrokerSettings& settings, const std::vector<Addressed>& replies) {
    std::map<std::string_view, std::size_t> sent;
    for (const Addressed& reply : replies) {
        const auto* events = std::get_if<Events>(&reply.message.body);
        if (events == nullptr) continue;
        for (const detail::Batch& batch : events->batches) {
            check_size("the broker", "bytes of replay in flight", sent[reply.route], settings.replay_window_bytes);
            sent[reply.route] += Record{.batch = batch}.weight();
        }
    }
}

void check_inbox_size(const std::string& node, const Streams& streams, std::size_t limit_bytes) {
    const auto size_of = [](const detail::Batch& batch) { return batch.block->size() + sizeof batch; };
    std::size_t bytes = 0;
    for (const auto& [entity, stream] : streams) {
        for (const detail::Batch& batch : stream.queue) bytes += &batch == &stream.queue.front() ? 0 : size_of(batch);
        for (const auto& [first, batch] : stream.ahead) bytes += size_of(batch);
    }
    check_size(node, "bytes in its inbox", bytes, limit_bytes);
}

void check_collapsed(const std::string& node, const Stream& stream, bool durable, std::uint64_t collapse_after) {
    if (stream.owed || !stream.confirmed) return;
    const Sequence through = durable ? std::min(stream.received, stream.safe) : stream.received;
    if (through > stream.applied) check_size(node, "events waiting", through - stream.applied, collapse_after);
}

void check_outbox_size(const std::string& node, std::size_t events_held, const Volume& limit) {
    check_size(node, "events in its outbox", events_held, limit.events + entity_count);
}

void check_not_slowed(const Ledger& ledger, const Hearing& hearing, Duration longest_hold, Time calm_from, Time now) {
    for (EntityId entity = 0; entity < entity_count; ++entity) {
        if (!hearing.is_behind(entity)) continue;
        const Ledger::Entry& event = ledger.events(entity)[hearing.first_owed(entity)];
        // It may first wait for its round, which PaceCheck bounds.
        const Time released = std::min(event.broadcast, event.accepted + longest_hold);
        if (event.accepted < calm_from || now < released + prompt) continue;
        throw Violation(promise::bounded, hearing.name() + " suffers no fault, yet still waits for " +
                                              ledger.label(entity, hearing.first_owed(entity)));
    }
}

}  // namespace wipecast::sim
