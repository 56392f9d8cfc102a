#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wipecast/error.hpp>

#include "lib/postgres/values.hpp"

struct pg_conn;

namespace wipecast::detail::postgres {

/// One printable line that names the database, and never a password.
class Error : public Unavailable {
public:
    explicit Error(const std::string& message, std::string sqlstate = {})
        : Unavailable(message), sqlstate_(std::make_shared<const std::string>(std::move(sqlstate))) {}

    /// Empty if the connection failed, and a statement that was sent may then have run, or run yet.
    [[nodiscard]] const std::string& sqlstate() const { return *sqlstate_; }
    /// It names a schema or a table that is not there.
    [[nodiscard]] bool is_missing_table() const { return sqlstate() == "42P01" || sqlstate() == "3F000"; }

private:
    std::shared_ptr<const std::string> sqlstate_;
};

/// Such as "PostgreSQL at db-1:5432/app". Throws InvalidInput for a malformed URL, without repeating it.
[[nodiscard]] std::string describe_url(const std::string& url);

/// Whether the server is up and turns this login away, as for a wrong password, so that waiting would not help. Blocks.
[[nodiscard]] bool refuses_login(const std::string& url);

/// A connection that no silent peer can hang, as one can PQexec. It connects at first use, and again after it broke.
/// One thread at a time. Errors: the members that reach the server throw Error.
class Connection {
public:
    struct Settings {
        std::string url{};
        std::string application{};
        /// The longest that the server may be silent while we wait for it.
        std::chrono::milliseconds patience{};
        std::string set_up{};  ///< Statements for each new connection.
        /// Runs nothing on a new connection, since a pool may share its session. The caller uses SET LOCAL instead.
        bool leave_session_alone = false;
        /// With this, a pool's session gets neither our settings nor `set_up`. Each transaction sets ours for itself,
        /// and then runs this one statement.
        std::string pooled_set_up{};
        bool replication = false;  ///< A logical replication connection, which takes scripts but no `query`.
    };

    /// Throws InvalidInput for a malformed URL.
    explicit Connection(Settings settings);

    /// One statement, in a transaction of its own unless one is open. Only pg_catalog is on the search path.
    Rows query(const std::string& sql, const std::vector<Value>& values = {});
    /// Several statements, sent at once and run as one transaction. Of the last one's rows, only text can be read.
    Rows script(const std::string& sql);
    /// A script that may be silent for any time. `while_waiting` is called ten times a second; if it throws, the
    /// connection is closed.
    Rows long_script(const std::string& sql, const std::function<void()>& while_waiting);

    /// Runs a command that begins to copy in both directions. Then only the members below may be used, and no longer
    /// after one has thrown.
    void start_copy(const std::string& command);
    /// The next message if it has arrived whole, valid until the next call. The end of the copy is an Error.
    [[nodiscard]] std::optional<std::string_view> read_copy();
    /// Sends them together, and does not wait: what the socket does not take goes with the next call.
    void write_copy(std::initializer_list<std::string_view> messages);
    /// Poll it when `read_copy` has nothing, for `longest_poll` at most.
    [[nodiscard]] int descriptor() const;
    [[nodiscard]] std::chrono::milliseconds longest_poll() const;

    [[nodiscard]] const std::string& name() const { return name_; }

private:
    using Handle = std::shared_ptr<pg_conn>;

    void connect_if_need_be();
    void close() { handle_.reset(); }
    void set_up_session();
    Rows run_script(const std::string& sql);
    void send_and_flush(const std::string& sql);
    void flush();
    [[nodiscard]] Rows await_result();
    void read_input();
    /// Reads until `is_done`, for as long as the server is not silent.
    void await_traffic(short events, const std::function<bool()>& is_done);
    [[noreturn]] void give_up(const std::string& cause);

    Settings settings_;
    std::string name_;
    Handle handle_;
    std::future<Handle> attempt_;                    ///< Outlives the call that began it, if that could not wait.
    std::vector<std::string> before_each_;           ///< What begins each transaction, if the session is not ours.
    std::unique_ptr<char, void (*)(void*)> copied_;  ///< What `read_copy` returned last.
};

}  // namespace wipecast::detail::postgres
