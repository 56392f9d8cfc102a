#include "lib/postgres/connection.hpp"

#include <poll.h>

#include <array>
#include <cerrno>
#include <map>
#include <optional>
#include <sstream>

#include <libpq-fe.h>

#include <wipecast/text.hpp>

#include "lib/postgres/url.hpp"
#include "lib/src/clock.hpp"
#include "lib/src/thread.hpp"

namespace wipecast::detail::postgres {
namespace {

constexpr std::chrono::seconds longest_wait_to_connect{10};

/// The keepalives make the server drop a client that has vanished, and its locks with it.
constexpr const char* session_settings = R"(
SET search_path = pg_catalog, pg_temp; SET default_transaction_isolation = 'read committed'; SET jit = off;
SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 5000;
)";

std::string one_line(const char* message) {
    std::istringstream words(message == nullptr ? "" : message);
    std::string line;
    for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
    return printable(line);
}

/// libpq knows its scheme in lower case only.
std::string with_plain_scheme(const std::string& url) { return "postgresql" + url.substr(url.find("://")); }

/// Blocks, for a name lookup too. Only this way does libpq give each host of a list its own timeout.
std::shared_ptr<PGconn> open_connection(const std::string& url, const std::string& application) {
    // The URL overrides what comes before it.
    const std::array<const char*, 6> keys{"connect_timeout", "target_session_attrs", "fallback_application_name",
                                          "dbname",          "client_encoding",      nullptr};
    const std::array<const char*, 6> values{"2", "read-write", application.c_str(), url.c_str(), "UTF8", nullptr};
    return {PQconnectdbParams(keys.data(), values.data(), 1), PQfinish};
}

bool await_socket(PGconn* handle, short events, Millis timeout) {
    const Instant deadline = BootClock::now() + timeout;
    pollfd item{.fd = PQsocket(handle), .events = events, .revents = 0};
    while (true) {
        const Millis left = std::max(std::chrono::ceil<Millis>(deadline - BootClock::now()), Millis::zero());
        const int ready = poll(&item, 1, static_cast<int>(left.count()));
        if (ready >= 0 || errno != EINTR) return ready > 0;
    }
}

}  // namespace

std::string describe_url(const std::string& url) {
    const auto refuse = [] {
        throw InvalidInput(
            "malformed PostgreSQL URL; use postgresql://USER@HOST:PORT/DATABASE?OPTION=VALUE with libpq's options, "
            "and percent-encode any of @ / % & in a password");
    };
    if (!is_url(url)) refuse();
    const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
        PQconninfoParse(with_plain_scheme(url).c_str(), nullptr), PQconninfoFree);
    if (!options) refuse();
    std::map<std::string, std::string> given;
    for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
        if (option->val != nullptr) given[option->keyword] = option->val;
    }
    const std::string& host = given["host"];
    const std::string& port = given["port"];
    const std::string& database = given["dbname"];
    // Each is the sign of a password that has spilled into what messages show.
    if ((host + database).find('@', 1) != std::string::npos ||
        port.find_first_not_of("0123456789,") != std::string::npos) {
        refuse();
    }
    return "PostgreSQL at " + printable((host.empty() ? "the default host" : host) + (port.empty() ? "" : ':' + port) +
                                        (database.empty() ? "" : '/' + database));
}

Connection::Connection(Settings settings) : settings_(std::move(settings)), name_(describe_url(settings_.url)) {}

void Connection::give_up(const std::string& cause) {
    close();
    throw Error(name_ + ": " + cause);
}

void Connection::connect_if_need_be() {
    // A server that stopped while we were idle left a last message, and then the end of the stream.
    while (handle_ && await_socket(handle_.get(), POLLIN, Millis::zero())) {
        if (PQconsumeInput(handle_.get()) == 0) close();
    }
    if (handle_) return;
    if (!attempt_.valid()) {
        auto task = std::make_shared<std::packaged_task<Handle()>>(
            [url = with_plain_scheme(settings_.url), application = settings_.application] {
                return open_connection(url, application);
            });
        start_thread("wipecast-pg", [task] { (*task)(); }).detach();
        attempt_ = task->get_future();
    }
    if (attempt_.wait_for(longest_wait_to_connect) != std::future_status::ready) give_up("no answer while connecting");
    handle_ = attempt_.get();
    if (PQstatus(handle_.get()) != CONNECTION_OK || PQsetnonblocking(handle_.get(), 1) != 0) {
        give_up(one_line(PQerrorMessage(handle_.get())));
    }
    PQsetNoticeProcessor(handle_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
    if (settings_.leave_session_alone) return;
    try {
        // A statement that we have given up must not queue for a lock for ever.
        run_script(session_settings + ("SET lock_timeout = " + std::to_string(settings_.patience.count()) + ';') +
                   settings_.set_up);
    } catch (const Error&) {
        close();
        throw;
    }
    is_new_ = true;
}

Rows Connection::query(const std::string& sql, const std::vector<Value>& values) {
    connect_if_need_be();
    std::vector<Oid> types;
    std::vector<const char*> data;
    std::vector<int> lengths;
    for (const Value& value : values) {
        types.push_back(value.type);
        data.push_back(value.data.data());
        lengths.push_back(static_cast<int>(value.data.size()));
    }
    constexpr int binary = 1;
    const std::vector<int> formats(values.size(), binary);
    if (PQsendQueryParams(handle_.get(), sql.c_str(), static_cast<int>(values.size()), types.data(), data.data(),
                          lengths.data(), formats.data(), binary) == 0) {
        give_up(one_line(PQerrorMessage(handle_.get())));
    }
    return await_result();
}

Rows Connection::script(const std::string& sql) {
    connect_if_need_be();
    return run_script(sql);
}

Rows Connection::run_script(const std::string& sql) {
    if (PQsendQuery(handle_.get(), sql.c_str()) == 0) give_up(one_line(PQerrorMessage(handle_.get())));
    return await_result();
}

Rows Connection::await_result() {
    PGconn* handle = handle_.get();
    while (const int unsent = PQflush(handle)) {
        if (unsent < 0) give_up(one_line(PQerrorMessage(handle)));
        await_traffic(true);
    }
    Rows rows(nullptr);
    std::optional<std::pair<std::string, std::string>> failure;
    // To the very end, since an error at the commit follows the rows.
    while (true) {
        while (PQisBusy(handle) != 0) await_traffic(false);
        PGresult* result = PQgetResult(handle);
        if (result == nullptr) break;
        rows = Rows(result);
        if (PQresultStatus(result) != PGRES_FATAL_ERROR || failure) continue;
        const char* cause = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
        failure.emplace(one_line(cause != nullptr ? cause : PQresultErrorMessage(result)),
                        one_line(PQresultErrorField(result, PG_DIAG_SQLSTATE)));
    }
    if (PQstatus(handle) != CONNECTION_OK) give_up(failure ? failure->first : one_line(PQerrorMessage(handle)));
    if (!failure) return rows;
    // The server has become read-only, and another host of the URL may be the primary now.
    if (failure->second == "25006") close();
    throw Error(name_ + ": " + failure->first, failure->second);
}

void Connection::await_traffic(bool sending) {
    if (!await_socket(handle_.get(), sending ? POLLIN | POLLOUT : POLLIN, settings_.patience)) {
        give_up("no answer for " + format_duration(settings_.patience));
    }
    if (PQconsumeInput(handle_.get()) == 0) give_up(one_line(PQerrorMessage(handle_.get())));
}

bool Connection::await_notification(Millis timeout) {
    connect_if_need_be();
    const auto take_notifications = [&] {
        bool any = false;
        for (PGnotify* notification = nullptr; (notification = PQnotifies(handle_.get())) != nullptr; any = true) {
            PQfreemem(notification);
        }
        return any;
    };
    const bool notified = take_notifications();
    if (std::exchange(is_new_, false) || notified) return true;
    if (await_socket(handle_.get(), POLLIN, timeout)) await_traffic(false);
    return take_notifications();
}

}  // namespace wipecast::detail::postgres
