#pragma once

// What goes into a statement and what comes out, in PostgreSQL's binary format.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct pg_result;

namespace wipecast::detail::postgres {

/// A parameter. A number is a bigint, bit for bit, so the upper half of the range reads as negative in SQL.
struct Value {
    unsigned type = 0;
    std::string data{};

    [[nodiscard]] static Value number(std::uint64_t number);
    /// Valid UTF-8 without NUL.
    [[nodiscard]] static Value text(std::string_view text);
    [[nodiscard]] static Value bytes(std::string_view bytes);
    /// An empty bigint[] and an empty bytea[], for `add`.
    [[nodiscard]] static Value numbers();
    [[nodiscard]] static Value byte_strings();

    void add(std::uint64_t number);
    void add(std::string_view bytes);
};

/// A statement's result. Reading a cell that is missing, or of another type, throws InvalidInput.
class Rows {
public:
    explicit Rows(pg_result* result);

    [[nodiscard]] int size() const;
    [[nodiscard]] bool is_null(int row, int column) const;
    /// Of a bigint.
    [[nodiscard]] std::uint64_t number(int row, int column) const;
    /// Of a boolean.
    [[nodiscard]] bool flag(int row, int column) const;
    /// Of a text or a bytea.
    [[nodiscard]] std::string text(int row, int column) const;

private:
    [[nodiscard]] std::string_view cell(int row, int column, bool of_right_type) const;

    std::shared_ptr<pg_result> result_;
};

}  // namespace wipecast::detail::postgres
