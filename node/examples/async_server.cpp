// A price server on one thread, with coroutines: Boost.Asio, libpq's non-blocking calls, and a coherent cache.
// It needs: CREATE TABLE price (item text PRIMARY KEY, cents integer NOT NULL). Each line that a client sends gets one:
//   get ITEM...       the price of each, or "none"; all that are not cached cost one query
//   set ITEM CENTS    "ok", once no server can give the old price

#include <utility>  // Asio 1.74 needs it first.

#include <libpq-fe.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <exception>
#include <iostream>
#include <iterator>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <wipecast/asio.hpp>
#include <wipecast/wipecast.hpp>

namespace {

namespace asio = boost::asio;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string>;
using Rows = std::unique_ptr<PGresult, decltype(&PQclear)>;

/// One connection to PostgreSQL, for one query at a time. Discard it after an error.
class Connection {
public:
    /// libpq would block to look up a host name, so `url` should have an address or a socket's folder.
    explicit Connection(const std::string& url) : handle_(PQconnectStart(url.c_str()), PQfinish) {}

    awaitable<Rows> query(const char* sql, const Words& parameters) {
        deadline_ = Clock::now() + std::chrono::seconds(10);
        if (PQstatus(handle_.get()) != CONNECTION_OK) co_await connect();
        std::vector<const char*> values;
        for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
        const int count = static_cast<int>(values.size());
        check(PQsendQueryParams(handle_.get(), sql, count, nullptr, values.data(), nullptr, nullptr, 0) == 1);
        while (PQflush(handle_.get()) == 1) co_await exchange(Socket::wait_write);

        Rows rows(nullptr, PQclear);
        while (true) {
            while (PQisBusy(handle_.get()) == 1) co_await exchange(Socket::wait_read);
            PGresult* const next = PQgetResult(handle_.get());
            if (next == nullptr) break;
            rows.reset(next);
            check(PQresultStatus(next) != PGRES_FATAL_ERROR);
        }
        co_return rows;
    }

private:
    using Socket = asio::posix::stream_descriptor;

    awaitable<void> connect() {
        for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;) {
            check(PQstatus(handle_.get()) != CONNECTION_BAD);
            const bool ready = co_await wait(step == PGRES_POLLING_READING ? Socket::wait_read : Socket::wait_write);
            if (ready) step = PQconnectPoll(handle_.get());
        }
        check(PQsetnonblocking(handle_.get(), 1) == 0);
    }

    /// Reads even if the socket stayed silent, since TLS may hold data that the socket no longer shows.
    awaitable<void> exchange(Socket::wait_type event) {
        co_await wait(event);
        check(PQconsumeInput(handle_.get()) == 1);
    }

    /// Waits a short while at most, and returns whether the socket is ready.
    awaitable<bool> wait(Socket::wait_type event) {
        if (Clock::now() > deadline_) throw std::runtime_error("the database did not answer in time");
        const auto executor = co_await asio::this_coro::executor;
        // A copy, because libpq closes its own descriptor, and may change it while it connects.
        const auto socket = std::make_shared<Socket>(executor, dup(PQsocket(handle_.get())));
        asio::steady_timer timer(executor, std::chrono::milliseconds(100));
        timer.async_wait([socket](boost::system::error_code) { socket->cancel(); });
        boost::system::error_code error;
        co_await socket->async_wait(event, asio::redirect_error(use_awaitable, error));
        co_return !error;
    }

    void check(bool succeeded) const {
        if (!succeeded) throw std::runtime_error(PQerrorMessage(handle_.get()));
    }

    std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
    Clock::time_point deadline_;
};

/// Gives each query an idle connection, or a new one.
class Database {
public:
    explicit Database(std::string url) : url_(std::move(url)) {}

    awaitable<Rows> query(const char* sql, const Words& parameters) {
        if (idle_.empty()) idle_.emplace_back(url_);
        Connection connection = std::move(idle_.back());
        idle_.pop_back();
        Rows rows = co_await connection.query(sql, parameters);
        idle_.push_back(std::move(connection));
        co_return rows;
    }

private:
    std::string url_;
    std::vector<Connection> idle_;
};

class Shop {
public:
    Shop(const std::string& broker, std::string url)
        : database_(std::move(url)),
          node_({.broker = broker}),
          // The ttl is for a write that commits after its server gave up on it, or died.
          prices_(node_, "price", {.max_entries = 100'000, .ttl = std::chrono::minutes(10), .max_loads = 8}) {
        // The wait only saves loads. Until the node is fresh each answer comes from the database.
        if (!node_.wait_fresh(std::chrono::seconds(10))) std::cerr << "no answer from " << broker << " yet\n";
    }

    awaitable<std::string> answer(const std::string& line) {
        // libpq would cut an item short at a NUL, and so read or write another.
        if (line.find('\0') != std::string::npos) throw std::runtime_error("a line cannot hold a NUL");
        std::istringstream stream(line);
        std::string command;
        stream >> command;
        const Words words(std::istream_iterator<std::string>(stream), {});
        if (command == "get" && words.size() == 1) co_return co_await get(words[0]);
        if (command == "get" && words.size() > 1) co_return co_await get_many(words);
        if (command == "set" && words.size() == 2) co_return co_await set(words);
        throw std::runtime_error("send get ITEM... or set ITEM CENTS");
    }

private:
    /// Optional, so that "no such item" is cached too.
    using Price = std::optional<int>;

    static std::string format(const Price& price) { return price ? std::to_string(*price) : "none"; }
    static Price price_in(const Rows& rows, int row) {
        if (row >= PQntuples(rows.get()) || PQgetisnull(rows.get(), row, 0) == 1) return std::nullopt;
        return std::stoi(PQgetvalue(rows.get(), row, 0));
    }

    awaitable<std::string> get(const std::string& item) {
        const auto load = [this](std::string_view key) -> awaitable<Price> {
            const Words parameters(1, std::string(key));
            const Rows rows = co_await database_.query("SELECT cents FROM price WHERE item = $1", parameters);
            co_return price_in(rows, 0);
        };
        const auto price = co_await wipecast::async_get(prices_, item, load, use_awaitable);
        co_return format(*price);
    }

    awaitable<std::string> get_many(const Words& items) {
        const auto load = [this](wipecast::Batch<Price>& batch) -> awaitable<void> {
            Words parameters(1);
            for (const auto& item : batch.keys()) parameters[0].append(item).append(" ");
            const Rows rows = co_await database_.query(
                "SELECT cents, item FROM unnest(string_to_array(rtrim($1), ' ')) item LEFT JOIN price USING (item)",
                parameters);
            for (int row = 0; row < PQntuples(rows.get()); ++row) {
                batch.put(PQgetvalue(rows.get(), row, 1), price_in(rows, row));
            }
        };
        const auto prices = co_await wipecast::async_get_many(prices_, items, load, use_awaitable);
        std::string reply;
        for (const auto& price : prices) reply += (reply.empty() ? "" : " ") + format(price ? *price : Price());
        co_return reply;
    }

    awaitable<std::string> set(const Words& item_and_cents) {
        try {
            co_await database_.query("INSERT INTO price VALUES ($1, $2) ON CONFLICT (item) DO UPDATE SET cents = $2",
                                     item_and_cents);
        } catch (...) {
            prices_.invalidate(item_and_cents[0]);  // It may have committed all the same.
            throw;
        }
        const wipecast::Ticket ticket = prices_.invalidate(item_and_cents[0]);
        const wipecast::Receipt receipt = co_await wipecast::async_wait(ticket, use_awaitable);
        if (!receipt.settled()) throw std::runtime_error("written, but not announced: " + receipt.reason);
        co_return "ok";
    }

    Database database_;
    wipecast::Broadcaster node_;
    wipecast::Cache<Price> prices_;
};

/// Ends by an exception when the client leaves, or sends a line that is too long.
awaitable<void> serve_client(tcp::socket client, Shop& shop) {
    constexpr std::size_t longest_line = 65'536;
    for (std::string input;;) {
        const std::size_t length =
            co_await asio::async_read_until(client, asio::dynamic_buffer(input, longest_line), '\n', use_awaitable);
        const std::string line = input.substr(0, length);
        input.erase(0, length);
        std::string reply;
        try {
            reply = co_await shop.answer(line);
        } catch (const std::exception& error) {
            const std::string_view cause = error.what();
            reply = "error: " + wipecast::printable(cause.substr(0, cause.find('\n')));
        }
        reply += '\n';
        co_await asio::async_write(client, asio::buffer(reply), use_awaitable);
    }
}

awaitable<void> accept_clients(tcp::acceptor acceptor, Shop& shop) {
    std::cout << "listening on " << acceptor.local_endpoint() << '\n' << std::flush;
    while (true) {
        tcp::socket client = co_await acceptor.async_accept(use_awaitable);
        asio::co_spawn(acceptor.get_executor(), serve_client(std::move(client), shop), asio::detached);
    }
}

}  // namespace

int main(int argc, char** argv) {
    std::uint16_t port = 0;
    if (argc != 4 || !(std::istringstream(argv[3]) >> port)) {
        std::cerr << "usage: async_server BROKER DATABASE_URL PORT\n";
        return 2;
    }
    try {
        Shop shop(argv[1], argv[2]);
        asio::io_context loop;
        asio::signal_set signals(loop, SIGINT, SIGTERM);
        signals.async_wait([&](boost::system::error_code, int) { loop.stop(); });
        tcp::acceptor acceptor(loop, {asio::ip::address_v4::loopback(), port});
        asio::co_spawn(loop, accept_clients(std::move(acceptor), shop), [](const std::exception_ptr& error) {
            if (error) std::rethrow_exception(error);
        });
        loop.run();
    } catch (const std::exception& error) {
        std::cerr << "async_server: " << wipecast::printable(error.what()) << '\n';
        return 1;
    }
}
