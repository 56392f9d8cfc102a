#include "lib/postgres/connection.hpp"

#include <poll.h>

#include <array>
#include <cerrno>
#include <map>
#include <optional>
#include <sstream>

#include <libpq-fe.h>

#include <wipecast/text.hpp>

#include "lib/os/clock.hpp"
#include "lib/os/thread.hpp"
#include "lib/postgres/url.hpp"

namespace wipecast::detail::postgres {
namespace {

constexpr std::chrono::seconds longest_wait_to_connect{10};

/// The keepalives make the server drop a client that has vanished, and its locks with it.
constexpr const char* session_settings = R"(
SET search_path = pg_catalog, pg_temp; SET default_transaction_isolation = 'read committed'; SET jit = off;
SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 5000;
)";

/// Settings for a session that is not ours. The first lasts for one transaction, and unlike SET TRANSACTION it needs no
/// BEGIN.
std::vector<std::string> transaction_settings(Millis patience) {
    return {"SET transaction_isolation = 'read committed'",
            "SELECT pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true), "
            "pg_catalog.set_config('jit', 'off', true), pg_catalog.set_config('lock_timeout', '" +
                std::to_string(patience.count()) + "', true)"};
}

std::string one_line(const char* message) {
    std::istringstream words(message == nullptr ? "" : message);
    std::string line;
    for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
    return printable(line);
}

/// libpq knows its scheme in lower case only.
std::string with_plain_scheme(const std::string& url) { return "postgresql" + url.substr(url.find("://")); }

/// Blocks, for a name lookup too. Only this way does libpq give each host of a list its own timeout.
std::shared_ptr<PGconn> open_connection(const std::string& url, const std::string& application, bool replication) {
    // The URL overrides what comes before it.
    const std::array<const char*, 7> keys{"connect_timeout",
                                          "target_session_attrs",
                                          "fallback_application_name",
                                          "dbname",
                                          "client_encoding",
                                          "replication",
                                          nullptr};
    const std::array<const char*, 7> values{
        "2", "read-write", application.c_str(), url.c_str(), "UTF8", replication ? "database" : nullptr, nullptr};
    return {PQconnectdbParams(keys.data(), values.data(), 1), PQfinish};
}

bool is_encrypted(PGconn* handle) { return PQsslInUse(handle) != 0 || PQgssEncInUse(handle) != 0; }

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

bool refuses_login(const std::string& url) {
    const std::string plain = with_plain_scheme(url);
    // Any server will do, since one that is read-only may be about to be promoted.
    const std::array<const char*, 4> keys{"connect_timeout", "dbname", "target_session_attrs", nullptr};
    const std::array<const char*, 4> values{"2", plain.c_str(), "any", nullptr};
    const PGPing server = PQpingParams(keys.data(), values.data(), 1);
    if (server != PQPING_OK) return server == PQPING_NO_ATTEMPT;
    const std::unique_ptr<PGconn, decltype(&PQfinish)> login(PQconnectdbParams(keys.data(), values.data(), 1),
                                                             PQfinish);
    return PQstatus(login.get()) != CONNECTION_OK;
}

Connection::Connection(Settings settings)
    : settings_(std::move(settings)), name_(describe_url(settings_.url)), copied_(nullptr, PQfreemem) {}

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
            [url = with_plain_scheme(settings_.url), application = settings_.application,
             replication = settings_.replication] { return open_connection(url, application, replication); });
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
        set_up_session();
    } catch (const Error&) {
        close();
        throw;
    }
}

void Connection::set_up_session() {
    before_each_.clear();
    // A pool makes up the process id that it gives its client.
    if (!settings_.pooled_set_up.empty() &&
        run_script("SELECT pg_catalog.pg_backend_pid()::pg_catalog.text").text(0, 0) !=
            std::to_string(PQbackendPID(handle_.get()))) {
        before_each_ = transaction_settings(settings_.patience);
        before_each_.push_back(settings_.pooled_set_up);
        return;
    }
    // A statement that we have given up must not queue for a lock for ever.
    run_script(session_settings + ("SET lock_timeout = " + std::to_string(settings_.patience.count()) + ';') +
               settings_.set_up);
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
    // A pipeline runs as one transaction, in one round trip.
    PGconn* handle = handle_.get();
    const bool is_pipeline = !before_each_.empty();
    bool sent = !is_pipeline || PQenterPipelineMode(handle) != 0;
    for (const std::string& statement : before_each_) {
        sent = sent && PQsendQueryParams(handle, statement.c_str(), 0, nullptr, nullptr, nullptr, nullptr, binary) != 0;
    }
    sent = sent && PQsendQueryParams(handle, sql.c_str(), static_cast<int>(values.size()), types.data(), data.data(),
                                     lengths.data(), formats.data(), binary) != 0;
    if (!sent || (is_pipeline && PQpipelineSync(handle) == 0)) give_up(one_line(PQerrorMessage(handle)));
    return await_result();
}

Rows Connection::script(const std::string& sql) {
    connect_if_need_be();
    std::string settings;
    for (const std::string& statement : before_each_) settings += statement + ';';
    return run_script(settings + sql);
}

Rows Connection::run_script(const std::string& sql) {
    if (PQsendQuery(handle_.get(), sql.c_str()) == 0) give_up(one_line(PQerrorMessage(handle_.get())));
    return await_result();
}

Rows Connection::long_script(const std::string& sql, const std::function<void()>& while_waiting) {
    send_and_flush(sql);
    try {
        for (; PQisBusy(handle_.get()) != 0; read_input()) {
            if (!await_socket(handle_.get(), POLLIN, Millis(100))) while_waiting();
        }
    } catch (...) {
        close();
        throw;
    }
    return await_result();
}

void Connection::start_copy(const std::string& command) {
    send_and_flush(command);
    await_traffic(POLLIN, [&] { return PQisBusy(handle_.get()) == 0; });
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQgetResult(handle_.get()), PQclear);
    if (PQresultStatus(result.get()) != PGRES_COPY_BOTH) give_up(one_line(PQerrorMessage(handle_.get())));
}

std::optional<std::string_view> Connection::read_copy() {
    PGconn* handle = handle_.get();
    char* data = nullptr;
    int size = PQgetCopyData(handle, &data, 1);
    for (bool is_first = true; size == 0 && (is_first || await_socket(handle, POLLIN, Millis::zero()));
         is_first = false) {
        if (PQconsumeInput(handle) == 0) give_up(one_line(PQerrorMessage(handle)));
        size = PQgetCopyData(handle, &data, 1);
    }
    copied_.reset(data);
    if (size > 0) return std::string_view(data, static_cast<std::size_t>(size));
    if (size == 0) return std::nullopt;
    // The server's reason, if it gave one, is the result of the command.
    if (PQisBusy(handle) == 0) PQclear(PQgetResult(handle));
    const std::string cause = one_line(PQerrorMessage(handle));
    give_up(cause.empty() ? "the server has ended the stream" : cause);
}

void Connection::write_copy(std::initializer_list<std::string_view> messages) {
    PGconn* handle = handle_.get();
    for (const std::string_view message : messages) {
        if (PQputCopyData(handle, message.data(), static_cast<int>(message.size())) != 1) {
            give_up(one_line(PQerrorMessage(handle)));
        }
    }
    if (PQflush(handle) < 0) give_up(one_line(PQerrorMessage(handle)));
}

int Connection::descriptor() const { return PQsocket(handle_.get()); }

// The last read may itself have begun a TLS record, so silence on the socket does not prove that nothing waits.
Millis Connection::longest_poll() const { return is_encrypted(handle_.get()) ? Millis(10) : settings_.patience; }

void Connection::send_and_flush(const std::string& sql) {
    connect_if_need_be();
    if (PQsendQuery(handle_.get(), sql.c_str()) == 0) give_up(one_line(PQerrorMessage(handle_.get())));
    flush();
}

void Connection::flush() {
    await_traffic(POLLIN | POLLOUT, [&] {
        const int unsent = PQflush(handle_.get());
        if (unsent < 0) give_up(one_line(PQerrorMessage(handle_.get())));
        return unsent == 0;
    });
}

Rows Connection::await_result() {
    PGconn* handle = handle_.get();
    flush();
    Rows rows(nullptr);
    std::optional<std::pair<std::string, std::string>> failure;
    // Read to the very end, since an error at the commit follows the rows.
    while (true) {
        await_traffic(POLLIN, [&] { return PQisBusy(handle) == 0; });
        PGresult* result = PQgetResult(handle);
        const bool in_pipeline = PQpipelineStatus(handle) != PQ_PIPELINE_OFF && PQstatus(handle) == CONNECTION_OK;
        if (result == nullptr && in_pipeline) continue;
        if (result == nullptr) break;
        if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            PQclear(result);
            if (PQexitPipelineMode(handle) == 0) give_up(one_line(PQerrorMessage(handle)));
            break;
        }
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

// libpq takes 8 KiB or more at a time, from TLS records of up to 16 KiB. The rest waits inside OpenSSL, where poll
// does not see it, so we read once more.
void Connection::read_input() {
    if (PQconsumeInput(handle_.get()) == 0) give_up(one_line(PQerrorMessage(handle_.get())));
    if (is_encrypted(handle_.get()) && PQisBusy(handle_.get()) != 0 && PQconsumeInput(handle_.get()) == 0) {
        give_up(one_line(PQerrorMessage(handle_.get())));
    }
}

void Connection::await_traffic(short events, const std::function<bool()>& is_done) {
    const Millis longest_wait = longest_poll();
    for (Instant heard = BootClock::now(); !is_done(); read_input()) {
        if (await_socket(handle_.get(), events, longest_wait)) {
            heard = BootClock::now();
        } else if (BootClock::now() - heard >= settings_.patience) {
            give_up("no answer for " + format_duration(settings_.patience));
        }
    }
}

}  // namespace wipecast::detail::postgres
