#pragma once

// The messages of PostgreSQL's replication protocol, and of version 1 of `pgoutput` inside them.
// What is decoded points into the bytes that it came from.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace wipecast::sources::pgoutput {

using Oid = std::uint32_t;
/// A place in the write-ahead log.
using Position = std::uint64_t;

struct Cell {
    enum class Kind : std::uint8_t { null, unchanged, text };  ///< `unchanged` is a toasted value that was left out.
    Kind kind = Kind::null;
    std::string_view text{};
};

/// A row. Its cells are found on demand, since we want only one or two.
struct Tuple {
    std::size_t size = 0;
    std::string_view cells{};

    /// Nothing if the row has no such column.
    [[nodiscard]] std::optional<Cell> at(std::size_t column) const;
};

struct Column {
    std::string_view name{};
    bool is_identity = false;  ///< Its old value is sent with a DELETE, and with an UPDATE that changes it.
};

struct Keepalive {
    bool wants_reply = false;
};
struct Begin {
    std::uint32_t xid = 0;
};
struct Commit {};
/// Describes a table before its first row, and again after it has changed.
struct Relation {
    Oid table = 0;
    std::vector<Column> columns{};
};
struct RowChange {
    enum class Kind : std::uint8_t { insert, update, remove };
    Kind kind = Kind::insert;
    Oid table = 0;
    std::optional<Tuple> old_row{};
    std::optional<Tuple> new_row{};
};
struct Truncate {
    std::vector<Oid> tables{};
};
/// From pg_logical_emit_message, which any user may call.
struct LogicalMessage {
    bool is_transactional = false;
    std::string_view prefix{};
    std::string_view content{};
};
/// An origin or a type, which change no row.
struct Remark {};

using Message = std::variant<Keepalive, Begin, Commit, Relation, RowChange, Truncate, LogicalMessage, Remark>;

struct Frame {
    Position position = 0;
    Message message{};
};

/// Errors: InvalidInput for anything but one whole message that we know, since one that we skipped might be a change.
[[nodiscard]] Frame decode(std::string_view bytes);

/// What a standby tells the server. Position 0 stands for none.
[[nodiscard]] std::string encode_status(Position written, Position flushed, bool wants_reply);

}  // namespace wipecast::sources::pgoutput
