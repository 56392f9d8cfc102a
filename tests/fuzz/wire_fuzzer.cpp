// Frames and blocks, and what a broker makes of them. The input is a run of frames with `separator` between them.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <wipecast/limits.hpp>

#include "broker/core/broker_core.hpp"
#include "lib/wire/block.hpp"
#include "lib/wire/codec.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace wipecast::detail {
namespace {

using fuzz::refusal_of;
using fuzz::require;

/// MessagePack gives this byte no meaning.
constexpr std::string_view separator = "\xC1\xC1";

template <typename Message, typename Decode>
void require_round_trip(const Message& message, const Decode& decode) {
    std::string first;
    encode(message, first);
    const std::optional<Message> decoded = decode(first);
    require(decoded.has_value(), "what we encode can be decoded");
    std::string second;
    if (decoded) encode(*decoded, second);
    require(second == first, "a message survives encoding");
}

void try_block(std::string_view block, std::uint64_t count) {
    const bool accepted = refusal_of([&] { check_block(block, count); }).empty();
    if (!is_well_formed(block, count)) {
        require(!accepted, "an accepted block is well formed");
        return;
    }
    std::vector<std::pair<std::uint8_t, std::string>> events;
    bool within_limits = block.size() <= max_block_bytes;
    for (BlockReader reader(block); !reader.done();) {
        const PackedEvent event = reader.next();
        within_limits = within_limits && refusal_of([&] { check_key(event.key); }).empty();
        events.emplace_back(event.code, event.key);
    }
    require(events.size() == count, "a block holds as many events as it says");
    require(accepted == within_limits, "a block is accepted exactly if each of its keys is");
    require(BlockReader(block, count - 1).next().key == events.back().second, "skipping finds the same event");
    if (!accepted) return;

    BlockWriter writer;
    for (const auto& [code, key] : events) writer.add(code, key);
    const std::string written = std::move(writer).take();
    require(is_well_formed(written, count), "a block that we write is well formed");
    BlockReader reader(written);
    for (const auto& [code, key] : events) {
        const PackedEvent event = reader.next();
        require(event.code == code && event.key == key, "an event survives packing");
    }
}

/// A broker in run 1. Nodes 1 and 2 each have that number as their secret and session, and node 1 takes entity "a".
/// Node 3 is like those, and is the durable node "d".
class BrokerWithSessions {
public:
    BrokerWithSessions() {
        for (const Secret node : {1, 2}) receive({.secret = node, .body = Hello{.attempt = 1, .id = node.value()}});
        receive({.secret = 3, .body = Hello{.attempt = 1, .id = 3, .name = "d", .durable = true}});
        receive({1, 1, 1, Subscribe{.request = 1, .add = {{.entity = "a"}}, .complete = true}});
        require(welcomed_ == 3, "all nodes have a session");
    }

    void receive(NodeMessage message) {
        core_.on_message({.route = "route"}, std::move(message), now_);
        check_effects();
    }

    /// The store finishes its work; or, if it has none, time jumps to the next deadline.
    void wait() {
        if (std::vector<Record>& appends = core_.effects().appends; !appends.empty()) {
            core_.on_committed(std::exchange(appends, {}).back().position, now_);
        } else if (!std::exchange(core_.effects().durables, {}).empty()) {
            core_.on_durables_stored(core_.effects().durables_version);
        } else if (core_.next_deadline() != never && !core_.effects().past_lost) {
            now_ = std::max(now_, core_.next_deadline());
            core_.on_deadline(now_);
            require(core_.next_deadline() > now_, "the broker does not spin");
        }
        check_effects();
    }

private:
    void check_effects() {
        BrokerEffects& out = core_.effects();
        for (const BrokerMessage& message : std::exchange(out.broadcasts, {})) check_sent(message);
        for (const Addressed& reply : std::exchange(out.replies, {})) check_sent(reply.message);
        for (const Diagnostic& diagnostic : std::exchange(out.diagnostics, {})) {
            require(printable(diagnostic.message) == diagnostic.message, "a log line is safe for a terminal");
        }
    }

    void check_sent(const BrokerMessage& message) {
        std::string frame;
        encode(message, frame);
        require(decode_broker_message(frame).has_value(), "a node can decode all that the broker sends");
        if (std::holds_alternative<Welcome>(message.body)) ++welcomed_;
        const auto* events = std::get_if<Events>(&message.body);
        if (events == nullptr) return;
        for (const Batch& batch : events->batches) {
            require(refusal_of([&] { check_entity(batch.entity); }).empty(), "the broker passes on no bad entity");
            require(refusal_of([&] { check_block(*batch.block, batch.count); }).empty(), "nor any bad block");
        }
    }

    Instant now_{std::chrono::hours(1)};
    // Limits so low that a short input reaches them.
    BrokerCore core_{
        {.run = 1, .retain = 1000, .max_nodes = 4, .max_failures = 2, .max_lost = 1}, {.history = 1}, now_};
    int welcomed_ = 0;
};

void try_broker_frame(std::string_view frame) {
    const std::optional<BrokerMessage> message = decode_broker_message(frame);
    if (!message) return;
    require_round_trip(*message, decode_broker_message);
    if (const auto* events = std::get_if<Events>(&message->body)) {
        for (const Batch& batch : events->batches) try_block(*batch.block, batch.count);
    }
}

void try_frames(std::string_view input) {
    std::optional<BrokerWithSessions> broker;
    while (!input.empty()) {
        const std::string_view part = input.substr(0, input.find(separator));
        input.remove_prefix(std::min(part.size() + separator.size(), input.size()));
        // In memory of its own, where the sanitizer sees a read past its end.
        const std::vector<char> copy(part.begin(), part.end());
        const std::string_view frame(copy.data(), copy.size());

        if (std::optional<NodeMessage> message = decode_node_message(frame)) {
            require_round_trip(*message, decode_node_message);
            if (!broker) broker.emplace();
            broker->receive(std::move(*message));
        } else if (frame.empty()) {
            if (broker) broker->wait();
        } else {
            try_broker_frame(frame);
            try_block(frame.substr(1), static_cast<unsigned char>(frame.front()));
        }
    }
}

}  // namespace
}  // namespace wipecast::detail

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    wipecast::detail::try_frames(wipecast::fuzz::as_text(data, size));
    return 0;
}
