// The only file that includes Asio and Beast, which are slow to compile.

#include "broker/http/server.hpp"

#include <cctype>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <wipecast/text.hpp>

#include "broker/http/announcements.hpp"
#include "broker/http/spare_descriptors.hpp"
#include "broker/http/views.hpp"
#include "lib/os/thread.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::http {

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Answer = beast::http::response<beast::http::string_body>;

constexpr std::size_t max_connections = 512;
/// Requests that wait for a receipt stay well below the limit on connections, so that one can always make way.
constexpr std::size_t max_waiting = 256;
/// The address and headers have room for the longest key with every byte percent-encoded.
constexpr std::uint32_t max_header_bytes = 40 << 10;
/// The budget for the bodies being read, by the sizes that their headers claim.
constexpr std::size_t max_body_bytes_in_all = std::size_t{64} << 20;
/// The budget for the lists of nodes, failures and events being sent. Once it is spent, no further list is begun.
constexpr std::size_t max_list_bytes_in_all = std::size_t{8} << 20;
/// The budget for the stragglers in receipts whose answers have not been sent.
constexpr std::size_t max_receipt_bytes_in_all = std::size_t{8} << 20;
constexpr std::chrono::milliseconds pause_before_retry{20};
constexpr std::chrono::seconds transfer_timeout{10};
/// A body or an answer that takes longer gives up its room when another needs it.
constexpr std::chrono::seconds transfer_grace{1};

}  // namespace

/// Lets the broker's thread hand over a receipt safely, even after the server has stopped.
struct Mailbox {
    std::mutex mutex;
    asio::io_context* io = nullptr;
    HeldReceipts receipts{max_receipt_bytes_in_all};
};

class Connection;

struct Shared {
    Access access;
    detail::AdminApi* admin;
    std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
    std::list<Connection*> connections{};  ///< Ordered by when their last request began, oldest first.
    std::size_t waiting = 0;
    std::size_t body_bytes = 0;
    std::size_t list_bytes = 0;
    SpareDescriptors spares{};
};

static Answer answer_of(Response response, bool keep_alive, bool with_body) {
    Answer answer;
    answer.result(response.status);
    answer.set("Content-Type", response.type);
    answer.content_length(response.body.size());
    answer.set("Connection", keep_alive ? "keep-alive" : "close");
    answer.set("Cache-Control", "no-store");
    answer.set("X-Content-Type-Options", "nosniff");
    answer.set("Cross-Origin-Resource-Policy", "same-origin");
    answer.set("Content-Security-Policy",
               "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    for (const auto& [name, value] : response.headers) answer.set(name, value);
    if (with_body) answer.body() = std::move(response.body);
    answer.body().shrink_to_fit();  // The budgets count its size, so it may hold no more.
    return answer;
}

/// Assigning an empty string would keep the memory.
void free_text(std::string& text) { std::string().swap(text); }

class Connection : public std::enable_shared_from_this<Connection> {
public:
    Connection(Tcp::socket socket, Shared& shared)
        : socket_(std::move(socket)),
          timer_(socket_.get_executor()),
          shared_(&shared),
          place_(shared.connections.insert(shared.connections.end(), this)) {
        ErrorCode ignored;
        client_ = socket_.remote_endpoint(ignored).address().to_string();
        std::ignore = socket_.set_option(Tcp::no_delay(true), ignored);
    }
    ~Connection() { close(); }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    Connection(Connection&&) = delete;
    Connection& operator=(Connection&&) = delete;

    [[nodiscard]] bool waits() const { return announcement_.has_value(); }

    void close() {
        if (!socket_.is_open()) return;
        ErrorCode ignored;
        shared_->spares.close(detail::Descriptor(socket_.release(ignored)));
        timer_.cancel();
        shared_->connections.erase(place_);
        // A read of the body may be about to finish, so its memory goes only with the connection.
        shared_->body_bytes -= std::exchange(body_bytes_, 0);
        shared_->list_bytes -= std::exchange(list_bytes_, 0);
    }

    void read_header() {
        parser_.emplace();
        parser_->header_limit(max_header_bytes);
        parser_->body_limit(max_body_bytes);
        header_bytes_ = 0;
        release_answer();
        close_after(transfer_timeout);
        parse_header();
    }

private:
    using Step = std::function<void(ErrorCode, std::size_t)>;

    /// Whatever `step` throws becomes the answer.
    Step then(void (Connection::*step)()) {
        return [self = shared_from_this(), step](ErrorCode error, std::size_t) {
            if (!self->socket_.is_open()) return;
            try {
                error ? self->on_error(error) : ((*self).*step)();
            } catch (const Refusal& refusal) {
                self->respond(refusal.response());
            } catch (const InvalidInput& bad) {
                self->respond(Refusal(400, bad.code(), bad.what()).response());
            } catch (const Unavailable& busy) {
                self->respond(Refusal(503, busy.code(), busy.what(), {{"Retry-After", "1"}}).response());
            } catch (const std::exception& fault) {
                self->respond(Refusal(500, Code::internal, fault.what()).response());
            }
        };
    }

    void on_error(ErrorCode error) {
        using Fault = beast::http::error;
        if (error == Fault::body_limit) {
            throw Refusal(413, Code::over_limit, "the body is over " + format_size(max_body_bytes));
        }
        if (error == Fault::header_limit || error == Fault::buffer_overflow) {
            throw Refusal(431, Code::over_limit, "the address and headers are over " + format_size(max_header_bytes));
        }
        const bool is_malformed = error.category() == ErrorCode(Fault::bad_target).category() &&
                                  error != Fault::end_of_stream && error != Fault::partial_message;
        if (is_malformed) throw InvalidInput("the request is not valid HTTP: " + error.message());
        close();
    }

    /// We count the bytes ourselves, since Beast's limit forgets the lines that it has already parsed.
    void parse_header() {
        ErrorCode error = beast::http::error::need_more;
        if (buffer_.size() > 0) {
            const std::size_t parsed = parser_->put(buffer_.data(), error);
            buffer_.consume(parsed);
            header_bytes_ += parsed;
        }
        const bool needs_more = error == beast::http::error::need_more;
        if (header_bytes_ + (needs_more ? buffer_.size() : 0) > max_header_bytes) {
            on_error(beast::http::error::header_limit);
        } else if (needs_more) {
            socket_.async_read_some(
                buffer_.prepare(std::size_t{4} << 10),
                Step([this, next = then(&Connection::parse_header)](ErrorCode fault, std::size_t read) {
                    buffer_.commit(read);
                    next(fault, read);
                }));
        } else {
            error ? on_error(error) : on_header();
        }
    }

    void on_header() {
        began_ = std::chrono::steady_clock::now();
        shared_->connections.splice(shared_->connections.end(), shared_->connections, place_);
        const auto& message = parser_->get();
        request_ = {.method = std::string(message.method_string()), .target = std::string(message.target())};
        for (const auto& field : message) {
            std::string name(field.name_string());
            for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
            std::string& value = request_.headers[name];
            value += (value.empty() ? "" : ", ") + std::string(field.value());
        }
        // Beast would take such a request for one without a body, which means the empty key.
        if (request_.headers.contains("transfer-encoding") &&
            !detail::equal_ignoring_case(request_.header("transfer-encoding"), "chunked")) {
            parser_->get().keep_alive(false);
            throw Refusal(501, Code::unsupported, "the only Transfer-Encoding that is understood is chunked");
        }
        request_.move_host_out_of_target();
        admit(request_, shared_->access);
        if (parser_->is_done()) {
            serve();
            return;
        }
        // Beast 1.74 does not always apply its limit when the header is read apart.
        if (parser_->content_length().value_or(0) > max_body_bytes) on_error(beast::http::error::body_limit);
        claim_body(parser_->content_length().value_or(max_body_bytes));
        if (!detail::equal_ignoring_case(request_.header("expect"), "100-continue")) {
            read_body();
            return;
        }
        answer_.emplace().result(beast::http::status::continue_);
        beast::http::async_write(socket_, *answer_, then(&Connection::read_body));
    }

    /// Frees the room that the oldest slow transfer of one kind holds. `held` is the member that counts that kind.
    void close_slow_transfer(std::size_t Connection::* held, const char* refusal) {
        const auto slow = std::ranges::find_if(shared_->connections, [&](const Connection* open) {
            return open->*held > 0 && began_ - open->began_ > transfer_grace;
        });
        if (slow == shared_->connections.end()) throw Unavailable(refusal);
        (*slow)->close();
    }

    void claim_body(std::size_t bytes) {
        while (shared_->body_bytes + bytes > max_body_bytes_in_all) {
            close_slow_transfer(&Connection::body_bytes_, "too many bodies are being read");
        }
        shared_->body_bytes += body_bytes_ = bytes;
    }
    void release_body() {
        shared_->body_bytes -= std::exchange(body_bytes_, 0);
        free_text(request_.body);
        free_text(parser_->get().body());
    }

    void release_answer() {
        shared_->list_bytes -= std::exchange(list_bytes_, 0);
        answer_.reset();
        receipt_ = {};
    }

    void read_body() { beast::http::async_read(socket_, buffer_, *parser_, then(&Connection::serve)); }

    void serve() {
        request_.body = std::move(parser_->get().body());
        std::optional<Announcement> announcement = read_announcement(request_);
        if (!announcement) {
            show_view();
        } else if (announcement->count == 0 && !announcement->is_sync) {
            const Receipt settled{.state = Receipt::State::settled, .reached_log = true};
            respond(answer_to(*announcement, {std::make_shared<const Receipt>(settled)}, std::nullopt));
        } else {
            announce(std::move(*announcement));
        }
    }

    void show_view() {
        const bool is_list = request_.target.starts_with("/v1/");
        while (is_list && shared_->list_bytes >= max_list_bytes_in_all) {
            close_slow_transfer(&Connection::list_bytes_, "too many answers are being sent");
        }
        respond(view(request_, *shared_->admin));
        if (is_list) shared_->list_bytes += list_bytes_ = answer_->body().size();
    }

    void announce(Announcement announcement) {
        if (shared_->waiting >= max_waiting) throw Unavailable("too many announcements are waiting for an answer");
        auto turn = std::make_shared<Connection*>(this);
        if (announcement.is_sync) {
            shared_->admin->sync(std::exchange(announcement.entities, {}), receipt_handler(turn));
        } else {
            shared_->admin->submit(std::exchange(announcement.events, {}), "http " + client_,
                                   {receipt_handler(turn), announcement.until_settled});
        }
        turn_ = std::move(turn);
        ++shared_->waiting;
        release_body();
        announcement_ = std::move(announcement);
        answer_after(announcement_->timeout);
    }

    /// The handler runs on the broker's thread, and copies no receipt that nobody waits for.
    [[nodiscard]] detail::ReceiptHandler receipt_handler(const std::weak_ptr<Connection*>& turn) const {
        return [turn, box = shared_->mailbox](const Receipt& receipt) {
            if (turn.expired()) return;
            const std::lock_guard lock(box->mutex);
            if (box->io == nullptr) return;
            asio::post(*box->io, [turn, held = box->receipts.hold(receipt)] {
                if (const auto waiting = turn.lock()) (*waiting)->shared_from_this()->on_receipt(held);
            });
        };
    }

    void on_receipt(const HeldReceipt& held) {
        receipt_ = held;
        if (held.receipt->state != Receipt::State::accepted || !announcement_->until_settled) answer_announcement();
    }

    void answer_after(std::chrono::milliseconds time) {
        timer_.expires_after(time);
        timer_.async_wait([self = shared_from_this(), turn = std::weak_ptr(turn_)](ErrorCode error) {
            if (!error && !turn.expired()) self->answer_announcement();
        });
    }

    void answer_announcement() {
        turn_.reset();
        --shared_->waiting;
        const Announcement announcement = *std::exchange(announcement_, std::nullopt);
        respond(answer_to(announcement, receipt_,
                          receipt_.receipt->accepted() ? std::nullopt : trouble_of(*shared_->admin)));
    }

    void respond(Response response) {
        const bool keep_alive = parser_->is_done() && parser_->keep_alive() && parser_->get().keep_alive();
        answer_.emplace(answer_of(std::move(response), keep_alive, request_.method != "HEAD"));
        release_body();
        request_ = {};
        close_after(transfer_timeout);
        beast::http::async_write(socket_, *answer_, then(keep_alive ? &Connection::read_header : &Connection::drain));
    }

    /// Closing with input unread would reset the connection, and the client might never see our answer.
    void drain() {
        ErrorCode ignored;
        std::ignore = socket_.shutdown(Tcp::socket::shutdown_send, ignored);
        release_answer();
        buffer_.clear();
        socket_.async_read_some(buffer_.prepare(std::size_t{16} << 10), then(&Connection::drain));
    }

    void close_after(std::chrono::seconds time) {
        timer_.expires_after(time);
        timer_.async_wait([self = shared_from_this()](ErrorCode error) {
            if (!error && self->timer_.expiry() <= std::chrono::steady_clock::now() && !self->waits()) self->close();
        });
    }

    Tcp::socket socket_;
    asio::steady_timer timer_;
    Shared* shared_;
    std::list<Connection*>::iterator place_;
    std::string client_;
    beast::flat_buffer buffer_{2 * max_header_bytes};
    std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
    std::chrono::steady_clock::time_point began_;
    std::size_t header_bytes_ = 0;
    std::size_t list_bytes_ = 0;
    std::size_t body_bytes_ = 0;
    Request request_;
    std::optional<Answer> answer_;  ///< The answer that is being sent.
    std::optional<Announcement> announcement_;
    HeldReceipt receipt_;
    /// Exists while an announcement waits. Its timer and receipt handler hold it weakly, and so learn if they are late.
    std::shared_ptr<Connection*> turn_;
};

class Server::Loop {
public:
    Loop(const Tcp::endpoint& address, Shared shared) : shared_(std::move(shared)), acceptor_(io_, address) {
        shared_.mailbox->io = &io_;
        port_ = acceptor_.local_endpoint().port();
        acceptor_.non_blocking(true);
        await_client();
        thread_ = detail::start_thread("wipecast-http", [this] { io_.run(); });
    }
    ~Loop() {
        io_.stop();
        thread_.join();
        const std::lock_guard lock(shared_.mailbox->mutex);
        shared_.mailbox->io = nullptr;
    }
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    Loop(Loop&&) = delete;
    Loop& operator=(Loop&&) = delete;

    [[nodiscard]] std::uint16_t port() const { return port_; }

private:
    /// Without descriptors, accepting fails even if nobody is there, so we first wait for somebody.
    void await_client() {
        acceptor_.async_wait(Tcp::acceptor::wait_read, [this](ErrorCode) { accept(); });
    }

    void accept() {
        shared_.spares.refill();
        ErrorCode error;
        Tcp::socket socket = acceptor_.accept(error);
        if (error == asio::error::no_descriptors) {
            if (shared_.spares.are_gone()) close_oldest();
            shared_.spares.free_one();
            socket = acceptor_.accept(error);
        }
        if (error && error != asio::error::would_block) {
            pause_.expires_after(pause_before_retry);
            pause_.async_wait([this](ErrorCode) { await_client(); });
            return;
        }
        if (!error) {
            if (shared_.connections.size() >= max_connections) close_oldest();
            std::make_shared<Connection>(std::move(socket), shared_)->read_header();
        }
        await_client();
    }

    /// Slow and idle clients make way for new ones, so they cannot keep a probe out.
    void close_oldest() {
        const auto oldest =
            std::ranges::find_if(shared_.connections, [](const Connection* open) { return !open->waits(); });
        if (oldest != shared_.connections.end()) (*oldest)->close();
    }

    Shared shared_;  ///< Outlives `io_`, whose handlers own the connections.
    asio::io_context io_{1};
    Tcp::acceptor acceptor_;
    asio::steady_timer pause_{io_};
    std::uint16_t port_ = 0;
    std::thread thread_;
};

Server::Server(const detail::Endpoint& address, Access access, detail::AdminApi& admin) {
    const auto url_of = [](const detail::Endpoint& endpoint) { return "http" + endpoint.text().substr(3); };
    detail::Endpoint bound = address.resolve().front();
    try {
        loop_ = std::make_unique<Loop>(
            Tcp::endpoint(asio::ip::make_address(bound.place == "*" ? "0.0.0.0" : bound.place), bound.port),
            Shared{std::move(access), &admin});
    } catch (const boost::system::system_error& error) {
        throw Unavailable("cannot listen on " + url_of(address) + ": " + error.code().message());
    }
    bound.port = loop_->port();
    url_ = url_of(bound);
}

Server::~Server() = default;

}  // namespace wipecast::http
