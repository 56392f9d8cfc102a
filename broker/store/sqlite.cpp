#include "broker/store/sqlite.hpp"

#include <cerrno>
#include <system_error>

#include <wipecast/text.hpp>

namespace wipecast::detail::sqlite {

namespace {

std::string message_of(sqlite3* database) {
    // A failed commit leaves its cause in errno alone.
    const int cause = sqlite3_system_errno(database) != 0 ? sqlite3_system_errno(database) : errno;
    std::string message = printable(sqlite3_errmsg(database));
    const int code = sqlite3_errcode(database);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0) {
        message += " (" + std::generic_category().message(cause) + ")";
    }
    return message;
}

}  // namespace

Error::Error(sqlite3* database) : std::runtime_error(message_of(database)), code_(sqlite3_errcode(database)) {}

void Rows::check(int result) const {
    if (result != SQLITE_OK) throw Error(sqlite3_db_handle(statement_.get()));
}

bool Rows::next() {
    const int result = sqlite3_step(statement_.get());
    if (result != SQLITE_ROW && result != SQLITE_DONE) check(result);
    return result == SQLITE_ROW;
}

std::string Rows::text(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
    return bytes == nullptr ? std::string() : std::string(bytes, sqlite3_column_bytes(statement_.get(), column));
}

void Rows::bind(int place, std::uint64_t number) {
    check(sqlite3_bind_int64(statement_.get(), place, static_cast<sqlite3_int64>(number)));
}

void Rows::bind(int place, std::string_view text) {
    check(sqlite3_bind_text64(statement_.get(), place, text.empty() ? "" : text.data(), text.size(), nullptr,
                              SQLITE_UTF8));
}

void Rows::bind(int place, Blob blob) {
    check(sqlite3_bind_blob64(statement_.get(), place, blob.bytes.data(), blob.bytes.size(), nullptr));
}

Database::Database(const std::string& path) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    if (result != SQLITE_OK) throw Error(opened);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    sqlite3_busy_timeout(opened, 1000);
}

void Database::allow_checkpoint_on_close() {
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

void Database::execute(const std::string& sql) {
    if (sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
        throw Error(database_.get());
}

std::uint64_t Database::number(const char* sql) {
    Rows rows = query(sql);
    return rows.next() ? rows.number(0) : 0;
}

sqlite3_stmt* Database::prepared(const char* sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) return found->second.get();
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) throw Error(database_.get());
    return statements_.try_emplace(sql, statement, sqlite3_finalize).first->second.get();
}

}  // namespace wipecast::detail::sqlite
