#include "lib/wire/codec.hpp"

#include <concepts>
#include <type_traits>

#include <msgpack/pack.hpp>

#include "lib/text/utf8.hpp"
#include "lib/wire/value_list.hpp"

namespace wipecast::detail {
namespace {

/// A record's members in wire order. The public structs are listed here, to keep the wire out of their headers.
template <typename Record>
auto fields_of(Record& r) {
    using Plain = std::remove_const_t<Record>;
    if constexpr (std::same_as<Plain, NodeStatus>) {
        return std::tie(r.name, r.id, r.host, r.entities, r.entity_count, r.every_entity, r.observer, r.fresh, r.reason,
                        r.lag_events, r.lag, r.retransmissions, r.silent_for, r.unheard_events, r.caches, r.durable,
                        r.absent);
    } else if constexpr (std::same_as<Plain, CacheStatus>) {
        return std::tie(r.entity, r.hits, r.misses, r.bypasses, r.evictions, r.entries, r.bytes, r.verified,
                        r.unannounced);
    } else if constexpr (std::same_as<Plain, SourceStatus>) {
        return std::tie(r.name, r.max_lag, r.lag, r.entities, r.withheld, r.reason, r.processes, r.backlog);
    } else if constexpr (std::same_as<Plain, LostNode>) {
        return std::tie(r.name, r.id, r.host, r.last_heard, r.replaced);
    } else if constexpr (std::same_as<Plain, Failure>) {
        return std::tie(r.node, r.entity, r.key, r.attempts, r.reason, r.sequence, r.node_id, r.time);
    } else if constexpr (std::same_as<Plain, LoggedEvent>) {
        return std::tie(r.entity, r.action, r.key, r.sequence, r.time, r.origin, r.behind, r.behind_count,
                        r.behind_known);
    } else if constexpr (std::same_as<Plain, Counters>) {
        return std::tie(r.events, r.retransmissions, r.failures, r.resets, r.malformed, r.refused);
    } else if constexpr (std::same_as<Plain, BrokerStatus>) {
        return std::tie(r.version, r.history, r.run, r.uptime, r.lease, r.entities, r.log_bytes, r.counters,
                        r.store_bytes, r.role, r.term, r.leader, r.reason);
    } else {
        return Plain::fields(r);
    }
}

/// How many fields at the end of a record may be absent.
template <typename Record>
constexpr std::size_t optional_fields() {
    if constexpr (std::same_as<Record, NodeStatus>) {
        return 4;
    } else if constexpr (std::same_as<Record, LostNode> || std::same_as<Record, LoggedEvent>) {
        return 1;
    } else if constexpr (requires { Record::required; }) {
        return std::tuple_size_v<decltype(Record::fields(std::declval<Record&>()))> - Record::required;
    } else {
        return 0;
    }
}

class Writer {
public:
    explicit Writer(std::string& out) : sink_{&out} {}

    template <typename Message>
    void message(const Message& message) {
        std::visit(
            [&]<typename Body>(const Body& body) {
                const std::string_view type = body.type;
                array<optional_fields<Body>()>(
                    std::tuple_cat(std::tie(type), Message::header(message), fields_of(body)));
            },
            message.body);
    }

private:
    struct Sink {
        std::string* out;
        // NOLINTNEXTLINE(readability-make-member-function-const): msgpack cannot call a const one.
        void write(const char* data, std::size_t size) { out->append(data, size); }
    };

    /// Writes the first `count` items, less those of the last `optional` that are unset.
    template <std::size_t optional, typename Items, std::size_t count = std::tuple_size_v<Items>>
    void array(const Items& items) {
        if constexpr (optional > 0) {
            using Last = std::remove_cvref_t<std::tuple_element_t<count - 1, Items>>;
            if (std::get<count - 1>(items) == Last()) {
                array<optional - 1, Items, count - 1>(items);
                return;
            }
        }
        packer_.pack_array(count);
        [&]<std::size_t... index>(std::index_sequence<index...>) {
            (put(std::get<index>(items)), ...);
        }(std::make_index_sequence<count>());
    }

    void put(std::uint64_t number) { packer_.pack_uint64(number); }
    void put(bool truth) { truth ? packer_.pack_true() : packer_.pack_false(); }
    void put(Sequence sequence) { put(sequence.value()); }
    void put(Position position) { put(position.value()); }
    void put(Secret secret) { put(secret.value()); }
    void put(Code code) { put(static_cast<std::uint64_t>(code)); }
    void put(Scan scan) { put(static_cast<std::uint64_t>(scan)); }
    void put(BrokerRole role) { put(static_cast<std::uint64_t>(role)); }
    void put(Subject subject) { put(static_cast<std::uint64_t>(subject)); }
    void put(Millis duration) { put(static_cast<std::uint64_t>(std::max(duration, Millis::zero()).count())); }
    void put(WallTime time) { put(time.time_since_epoch()); }
    void put(const std::string& text) { put(std::string_view(text)); }

    void put(std::string_view text) {
        packer_.pack_str(static_cast<std::uint32_t>(text.size()));
        sink_.out->append(text);
    }

    void put(const Block& block) {
        packer_.pack_bin(block ? static_cast<std::uint32_t>(block->size()) : 0);
        if (block) sink_.out->append(*block);
    }

    void put(const StragglerRanges& ranges) { put(*ranges); }

    template <typename Item>
    void put(const std::vector<Item>& items) {
        packer_.pack_array(static_cast<std::uint32_t>(items.size()));
        for (const Item& item : items) put(item);
    }

    template <typename Record>
    void put(const Record& record) {
        array<optional_fields<Record>()>(fields_of(record));
    }

    Sink sink_;
    msgpack::packer<Sink> packer_{sink_};
};

class Reader {
public:
    template <typename Message>
    std::optional<Message> message(std::string_view frame) {
        values_.reserve(usual_values);
        if (!list_values(frame, values_) || values_.size() < 2 || values_[1].kind != WireValue::Kind::text) return {};
        Message message;
        if (!body(message, message.body, values_[1].view())) return {};
        return message;
    }

private:
    static constexpr std::size_t usual_values = 32;

    template <typename Message, typename... Bodies>
    bool body(Message& message, std::variant<Bodies...>& variant, std::string_view type) {
        std::string known_type;
        return ((type == Bodies::type && array(std::tuple_cat(std::tie(known_type), Message::header(message),
                                                              fields_of(variant.template emplace<Bodies>())),
                                               optional_fields<Bodies>())) ||
                ...);
    }

    /// The next value if it is of this kind. Callers never read past the length of the array that they are in.
    const WireValue* take(WireValue::Kind kind) { return values_[next_].kind == kind ? &values_[next_++] : nullptr; }

    template <typename... Items>
    bool array(const std::tuple<Items&...>& items, std::size_t optional) {
        const WireValue* found = take(WireValue::Kind::array);
        if (found == nullptr) return false;
        std::size_t read = 0;
        const auto get_next = [&](auto& item) {
            if (read == found->value || !get(item)) return false;
            ++read;
            return true;
        };
        std::apply([&](auto&... item) { std::ignore = (get_next(item) && ...); }, items);
        // An optional field of another type counts as absent, since any peer was free to send extra items.
        if (read + optional < sizeof...(Items)) return false;
        next_ = found->end;  // Steps over the fields that a newer peer added.
        return true;
    }

    bool get(std::uint64_t& number) {
        const WireValue* found = take(WireValue::Kind::number);
        if (found != nullptr) number = found->value;
        return found != nullptr;
    }

    bool get(bool& truth) {
        const WireValue* found = take(WireValue::Kind::boolean);
        if (found != nullptr) truth = found->value != 0;
        return found != nullptr;
    }

    template <typename Value>
    bool get_up_to(Value& value, std::uint64_t largest) {
        std::uint64_t number = 0;
        if (!get(number) || number > largest) return false;
        value = static_cast<Value>(number);
        return true;
    }

    bool get(Sequence& sequence) { return get_up_to(sequence, UINT64_MAX); }
    bool get(Position& position) { return get_up_to(position, UINT64_MAX); }
    bool get(Secret& secret) { return get_up_to(secret, UINT64_MAX); }
    bool get(Code& code) { return get_up_to(code, static_cast<std::uint64_t>(Code::internal)); }
    bool get(Scan& scan) { return get_up_to(scan, static_cast<std::uint64_t>(Scan::from_start)); }
    bool get(BrokerRole& role) { return get_up_to(role, static_cast<std::uint64_t>(BrokerRole::standby)); }
    bool get(Subject& subject) { return get_up_to(subject, UINT8_MAX); }
    /// About 139 years, so that it can be added to a clock that counts nanoseconds.
    bool get(Millis& duration) { return get_up_to(duration, std::uint64_t{1} << 42U); }

    bool get(WallTime& time) {
        Millis since_epoch{};
        if (!get(since_epoch)) return false;
        time = WallTime(since_epoch);
        return true;
    }

    bool get(std::string& text) {
        const WireValue* found = take(WireValue::Kind::text);
        if (found == nullptr || !is_utf8(found->view())) return false;
        text = found->view();
        return true;
    }

    bool get(Block& block) {
        const WireValue* found = take(WireValue::Kind::bytes);
        if (found != nullptr) block = std::make_shared<const std::string>(found->view());
        return found != nullptr;
    }

    bool get(StragglerRanges& ranges) {
        std::vector<StragglerRange> list;
        if (!get(list)) return false;
        ranges = std::make_shared<const std::vector<StragglerRange>>(std::move(list));
        return true;
    }

    template <typename Item>
    bool get(std::vector<Item>& items) {
        const WireValue* found = take(WireValue::Kind::array);
        if (found == nullptr) return false;
        while (items.size() < found->value) {
            if (!get(items.emplace_back())) return false;
        }
        return true;
    }

    template <typename Record>
    bool get(Record& record) {
        return array(fields_of(record), optional_fields<Record>());
    }

    std::vector<WireValue> values_;
    std::size_t next_ = 0;
};

}  // namespace

void encode(const NodeMessage& message, std::string& out) { Writer(out).message(message); }
void encode(const BrokerMessage& message, std::string& out) { Writer(out).message(message); }

std::optional<NodeMessage> decode_node_message(std::string_view frame) { return Reader().message<NodeMessage>(frame); }

std::optional<BrokerMessage> decode_broker_message(std::string_view frame) {
    return Reader().message<BrokerMessage>(frame);
}

}  // namespace wipecast::detail
