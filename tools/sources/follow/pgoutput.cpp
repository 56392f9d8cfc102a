#include "tools/sources/follow/pgoutput.hpp"

#include <wipecast/error.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::sources::pgoutput {
namespace {

[[noreturn]] void malformed(const std::string& cause) { throw InvalidInput("a replication message " + cause); }

[[noreturn]] void unknown(const char* what, char letter) {
    malformed(std::string("has the unknown ") + what + " " + detail::quote({&letter, 1}));
}

class Reader {
public:
    explicit Reader(std::string_view bytes) : rest_(bytes) {}

    [[nodiscard]] std::string_view rest() const { return rest_; }

    std::string_view take(std::size_t size) {
        if (size > rest_.size()) malformed("is cut short");
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }

    template <typename Number>
    Number number() {
        std::uint64_t value = 0;
        for (const char byte : take(sizeof(Number))) value = value << 8U | static_cast<std::uint8_t>(byte);
        return static_cast<Number>(value);
    }

    char letter() { return take(1).front(); }

    std::string_view name() {
        const std::string_view text = take(rest_.find('\0'));
        take(1);
        return text;
    }

    Cell cell() {
        const char kind = letter();
        if (kind == 't') return {Cell::Kind::text, take(number<std::uint32_t>())};
        if (kind != 'n' && kind != 'u') unknown("kind of value", kind);
        return {kind == 'n' ? Cell::Kind::null : Cell::Kind::unchanged};
    }

    Tuple tuple() {
        const std::size_t size = number<std::uint16_t>();
        const std::string_view start = rest_;
        for (std::size_t column = 0; column < size; ++column) cell();
        return {size, start.substr(0, start.size() - rest_.size())};
    }

private:
    std::string_view rest_;
};

Relation read_relation(Reader& in) {
    Relation relation{.table = in.number<Oid>()};
    in.name();   // The schema,
    in.name();   // the table,
    in.take(1);  // and its kind of replica identity.
    for (auto left = in.number<std::uint16_t>(); left > 0; --left) {
        const bool is_identity = (in.number<std::uint8_t>() & 1U) != 0;
        relation.columns.push_back({in.name(), is_identity});
        in.take(8);  // The type and its modifier.
    }
    return relation;
}

RowChange read_row_change(Reader& in, RowChange::Kind kind) {
    RowChange change{.kind = kind, .table = in.number<Oid>()};
    char part = in.letter();
    if (kind != RowChange::Kind::insert && (part == 'K' || part == 'O')) {
        change.old_row = in.tuple();
        if (kind == RowChange::Kind::remove) return change;
        part = in.letter();
    }
    if (part != 'N' || kind == RowChange::Kind::remove) unknown("part", part);
    change.new_row = in.tuple();
    return change;
}

Truncate read_truncate(Reader& in) {
    Truncate truncate;
    auto left = in.number<std::uint32_t>();
    in.take(1);  // CASCADE and RESTART IDENTITY.
    for (; left > 0; --left) truncate.tables.push_back(in.number<Oid>());
    return truncate;
}

LogicalMessage read_logical_message(Reader& in) {
    LogicalMessage message{.is_transactional = (in.number<std::uint8_t>() & 1U) != 0};
    in.take(8);  // Its position.
    message.prefix = in.name();
    message.content = in.take(in.number<std::uint32_t>());
    return message;
}

Message read_message(Reader& in) {
    switch (const char type = in.letter()) {
        case 'B': in.take(16); return Begin{in.number<std::uint32_t>()};  // After the commit's position and time.
        case 'C': in.take(25); return Commit{};                           // Flags, two positions and a time.
        case 'R': return read_relation(in);
        case 'I': return read_row_change(in, RowChange::Kind::insert);
        case 'U': return read_row_change(in, RowChange::Kind::update);
        case 'D': return read_row_change(in, RowChange::Kind::remove);
        case 'T': return read_truncate(in);
        case 'M': return read_logical_message(in);
        case 'O':
        case 'Y': in.take(in.rest().size()); return Remark{};
        default: unknown("type", type);
    }
}

}  // namespace

std::optional<Cell> Tuple::at(std::size_t column) const {
    if (column >= size) return std::nullopt;
    Reader in(cells);
    for (; column > 0; --column) in.cell();
    return in.cell();
}

Frame decode(std::string_view bytes) {
    Reader in(bytes);
    const char type = in.letter();
    if (type != 'w' && type != 'k') unknown("frame", type);
    Frame frame{.position = in.number<Position>()};
    in.take(type == 'w' ? 16 : 8);  // The end of the log, if there is data, and the server's time.
    frame.message = type == 'w' ? read_message(in) : Keepalive{in.letter() != 0};
    if (!in.rest().empty()) malformed("has bytes after its end");
    return frame;
}

std::string encode_status(Position written, Position flushed, bool wants_reply) {
    std::string status = "r";
    // The last two are the position applied and our time, which the server only displays.
    for (const std::uint64_t number : {written, flushed, written, std::uint64_t{0}}) {
        for (int shift = 56; shift >= 0; shift -= 8) status += static_cast<char>(number >> shift);
    }
    return status + (wants_reply ? '\1' : '\0');
}

}  // namespace wipecast::sources::pgoutput
