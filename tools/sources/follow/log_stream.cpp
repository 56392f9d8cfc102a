#include "tools/sources/follow/log_stream.hpp"

#include <algorithm>
#include <random>
#include <utility>
#include <variant>

#include <wipecast/text.hpp>

#include "tools/sources/follow/server.hpp"

namespace wipecast::sources {
namespace {

constexpr std::chrono::milliseconds longest_between_confirmations{500};

/// The first line makes a key's text what the triggers announce. SQL_ASCII has no conversion, only a check that would
/// end the stream over any column's bytes. The user's own time limits would end the wait for the slot; ours end the
/// session, and so drop the slot, in each state in which we can die or freeze.
std::string stream_settings(std::chrono::milliseconds timeout) {
    const std::string limit = std::to_string(timeout.count());
    return R"(
        SET DateStyle = 'ISO'; SET TimeZone = 'UTC'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 1;
        SET bytea_output = 'hex';
        SELECT set_config('client_encoding', 'SQL_ASCII', false) WHERE getdatabaseencoding() = 'SQL_ASCII';
        SELECT set_config(name, '0', false) FROM pg_settings
        WHERE name IN ('lock_timeout', 'statement_timeout', 'transaction_timeout');
        SET client_connection_check_interval = 500; SET wal_sender_timeout = )" +
           limit + "; SET idle_session_timeout = " + limit;
}

std::string new_slot_name() {
    std::random_device random;
    return "wipecast_" + std::to_string(std::uniform_int_distribution<std::uint64_t>()(random));
}

}  // namespace

LogStream::LogStream(const std::string& url, std::chrono::milliseconds timeout)
    : connection_({.url = url,
                   .application = follower_application,
                   .patience = timeout,
                   .set_up = stream_settings(timeout),
                   .replication = true}),
      timeout_(timeout),
      slot_(new_slot_name()) {
    connection_.script("IDENTIFY_SYSTEM");
}

void LogStream::start(const std::string& publication, const std::function<void()>& while_waiting) {
    // Unlike the replication command, the function notices during its wait that we have gone.
    connection_.long_script("SELECT pg_create_logical_replication_slot('" + slot_ + "', 'pgoutput', true)",
                            while_waiting);
    connection_.start_copy("START_REPLICATION SLOT " + slot_ + " LOGICAL 0/0 (proto_version '1', publication_names '" +
                           publication + "', messages 'true')");
}

std::optional<pgoutput::Message> LogStream::next() {
    const std::optional<std::string_view> bytes = connection_.read_copy();
    if (!bytes) {
        const auto now = Clock::now();
        if (std::exchange(has_heard_, false)) last_heard_ = now;
        // A server that is busy with a large transaction answers only at half of its own timeout.
        if (now - last_heard_ < timeout_) return std::nullopt;
        throw detail::postgres::Error(connection_.name() + ": its log has been silent for " +
                                      format_duration(timeout_));
    }
    has_heard_ = true;
    pgoutput::Frame frame = pgoutput::decode(*bytes);
    read_up_to_ = std::max(read_up_to_, frame.position);
    // A server that is shutting down waits for this answer.
    const auto* keepalive = std::get_if<pgoutput::Keepalive>(&frame.message);
    if (keepalive != nullptr && keepalive->wants_reply) confirm_due_ = {};
    return std::move(frame.message);
}

void LogStream::confirm() {
    const auto now = Clock::now();
    if (now < confirm_due_) return;
    confirm_due_ = now + std::min(timeout_ / 8, longest_between_confirmations);
    // Nothing is ever read twice from this slot, so what is read is done with. The second status takes the flush back:
    // the server never waits for a standby without one, even if synchronous_standby_names should come to match us.
    connection_.write_copy(
        {pgoutput::encode_status(read_up_to_, read_up_to_, false), pgoutput::encode_status(read_up_to_, 0, true)});
}

LogStream::Clock::time_point LogStream::next_deadline() const {
    return std::min(confirm_due_, Clock::now() + connection_.longest_poll());
}

}  // namespace wipecast::sources
