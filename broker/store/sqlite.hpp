#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include <sqlite3.h>

// As much of SQLite as the store needs, with errors as exceptions.
namespace wipecast::detail::sqlite {

class Error : public std::runtime_error {
public:
    explicit Error(sqlite3* database);
    [[nodiscard]] bool is_corruption() const { return code_ == SQLITE_CORRUPT || code_ == SQLITE_NOTADB; }
    /// A table or column that we expect is not there.
    [[nodiscard]] bool is_mismatch() const { return code_ == SQLITE_ERROR; }

private:
    int code_;
};

struct Blob {
    std::string_view bytes;
};

/// One run of a statement. Bound text must outlive it.
class Rows {
public:
    explicit Rows(sqlite3_stmt* statement) : statement_(statement, sqlite3_reset) {}

    /// Moves to the next row; false after the last.
    bool next();
    [[nodiscard]] std::uint64_t number(int column) const { return sqlite3_column_int64(statement_.get(), column); }
    [[nodiscard]] std::string text(int column) const;

    /// The bits of a number above 2^63 are kept as a negative one.
    void bind(int place, std::uint64_t number);
    void bind(int place, std::string_view text);
    void bind(int place, Blob blob);

private:
    void check(int result) const;

    std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement_;
};

class Database {
public:
    /// The file must exist.
    explicit Database(const std::string& path);

    /// Any number of statements, without parameters.
    void execute(const std::string& sql);

    /// `sql` is a literal, and is prepared once.
    template <typename... Values>
    [[nodiscard]] Rows query(const char* sql, const Values&... values) {
        Rows rows(prepared(sql));
        [[maybe_unused]] int place = 0;
        (rows.bind(++place, values), ...);
        return rows;
    }
    template <typename... Values>
    void run(const char* sql, const Values&... values) {
        query(sql, values...).next();
    }
    /// The first column of the first row.
    [[nodiscard]] std::uint64_t number(const char* sql);

    template <typename Work>
    void in_transaction(const Work& work) {
        run("BEGIN IMMEDIATE");
        try {
            work();
            run("COMMIT");
        } catch (...) {
            // After some errors SQLite has rolled back already.
            sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
            throw;
        }
    }

    /// Until this is called, closing leaves the file as it was found.
    void allow_checkpoint_on_close();

private:
    sqlite3_stmt* prepared(const char* sql);

    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
    std::map<const char*, std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>> statements_;
};

}  // namespace wipecast::detail::sqlite
