#include "lib/postgres/values.hpp"

#include <endian.h>

#include <cstring>

#include <libpq-fe.h>

#include <wipecast/error.hpp>

namespace wipecast::detail::postgres {
namespace {

// Fixed for ever, but named only in the server's headers.
constexpr Oid boolean_type = 16;
constexpr Oid bytea_type = 17;
constexpr Oid bigint_type = 20;
constexpr Oid text_type = 25;
constexpr Oid bytea_array_type = 1001;
constexpr Oid bigint_array_type = 1016;

constexpr std::size_t array_length_offset = 12;

void append_word(std::string& data, std::uint32_t word) {
    word = htobe32(word);
    data.resize(data.size() + sizeof word);
    std::memcpy(data.data() + data.size() - sizeof word, &word, sizeof word);
}

Value empty_array(Oid type, Oid element) {
    Value array{.type = type};
    // One dimension, no nulls, the type of the elements, their number, and the first index.
    for (const std::uint32_t word : {1U, 0U, element, 0U, 1U}) append_word(array.data, word);
    return array;
}

}  // namespace

Value Value::number(std::uint64_t number) {
    Value value{.type = bigint_type};
    append_word(value.data, static_cast<std::uint32_t>(number >> 32U));
    append_word(value.data, static_cast<std::uint32_t>(number));
    return value;
}

Value Value::text(std::string_view text) { return {text_type, std::string(text)}; }

Value Value::bytes(std::string_view bytes) { return {bytea_type, std::string(bytes)}; }

Value Value::numbers() { return empty_array(bigint_array_type, bigint_type); }

Value Value::byte_strings() { return empty_array(bytea_array_type, bytea_type); }

void Value::add(std::uint64_t number) { add(Value::number(number).data); }

void Value::add(std::string_view bytes) {
    std::uint32_t length = 0;
    std::memcpy(&length, data.data() + array_length_offset, sizeof length);
    length = htobe32(be32toh(length) + 1);
    std::memcpy(data.data() + array_length_offset, &length, sizeof length);
    append_word(data, static_cast<std::uint32_t>(bytes.size()));
    data.append(bytes);
}

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(result_.get()); }

bool Rows::is_null(int row, int column) const { return PQgetisnull(result_.get(), row, column) != 0; }

std::string_view Rows::cell(int row, int column, bool of_right_type) const {
    if (row >= size() || !of_right_type || is_null(row, column)) {
        const char* name = PQfname(result_.get(), column);
        throw InvalidInput("the value of " + std::string(name == nullptr ? "a column" : name) +
                           " is missing or of the wrong type");
    }
    return {PQgetvalue(result_.get(), row, column), static_cast<std::size_t>(PQgetlength(result_.get(), row, column))};
}

std::uint64_t Rows::number(int row, int column) const {
    std::uint64_t number = 0;
    for (const char byte : cell(row, column, PQftype(result_.get(), column) == bigint_type)) {
        number = number << 8U | static_cast<std::uint8_t>(byte);
    }
    return number;
}

bool Rows::flag(int row, int column) const {
    return cell(row, column, PQftype(result_.get(), column) == boolean_type) == "\1";
}

std::string Rows::text(int row, int column) const {
    const Oid type = PQftype(result_.get(), column);
    return std::string(cell(row, column, type == text_type || type == bytea_type));
}

}  // namespace wipecast::detail::postgres
