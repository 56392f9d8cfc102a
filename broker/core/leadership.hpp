#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// The place of the leader in a shared store, as one look found it.
struct Seat {
    /// Changes whenever the seat is taken, renewed or given up, and whenever the database restarts.
    std::string stamp{};
    bool vacant = false;     ///< The last leader gave it up, and the database has not restarted since.
    Millis length{};         ///< How long a renewal keeps it for its holder.
    std::uint64_t term = 0;  ///< Counts the times that it was taken.
    std::string holder{};    ///< For people.
};

/// Decides when this broker leads, without I/O. No two clocks are compared: a leader counts its term from before it
/// asked, and stops early; a rival counts the same term from after it saw the seat, and takes only a seat that has not
/// changed since. One request is out at a time, and `now` is read before a request and after an answer.
class Leadership {
public:
    enum class Request : std::uint8_t {
        look,     ///< Answer with `on_seat`.
        take,     ///< Only if the seat still has `stamp`. This and the next two: answer with `on_answer`.
        renew,    ///< Only if it is still held for our latest `take`.
        release,  ///< The same.
    };

    explicit Leadership(Millis length) : length_(length) {}

    [[nodiscard]] Instant next_request_at() const { return next_request_at_; }
    [[nodiscard]] Request request(Instant now);
    /// Ends the spell, and says what to ask last, if anything. No request may be out, and none follows until `resume`.
    [[nodiscard]] std::optional<Request> resign(Instant now);
    void resume() { next_request_at_ = long_ago; }

    void on_seat(Seat seat, Instant now);
    void on_answer(bool done, Instant now);
    /// No answer came. The request may have been carried out, or may be yet.
    void on_failure(Instant now);

    /// Names the spell for which we lead, and is 0 if we do not. Once a spell has ended it never comes back. Ask
    /// before anything is accepted, granted or settled, with the time that the core is given.
    [[nodiscard]] std::uint64_t spell(Instant now);
    /// When the spell ends unless it is renewed.
    [[nodiscard]] Instant leads_until() const { return leads_until_; }
    /// Counts our `take` requests. A spell has the number of the one that began it.
    [[nodiscard]] std::uint64_t takes() const { return takes_; }
    [[nodiscard]] const Seat& seat() const { return seat_; }

private:
    /// Short even for a long term, since a seat that was given up may be taken at once.
    [[nodiscard]] Duration look_interval() const { return std::min<Duration>(Duration(length_) / 32, Millis(60)); }

    Millis length_;
    Seat seat_;
    Instant unchanged_since_ = never;
    bool may_take_ = false;
    Request asked_ = Request::look;
    Instant asked_at_ = long_ago;
    Instant next_request_at_ = long_ago;
    Instant leads_until_ = long_ago;
    std::uint64_t takes_ = 0;
};

/// What a broker that does not lead says to a node: it sends away a hello, and has any session say hello again.
[[nodiscard]] std::optional<BrokerMessage> answer_as_standby(const NodeMessage& message, const BrokerStatus& broker);

}  // namespace wipecast::detail
