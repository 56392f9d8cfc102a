#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// The right to lead, which a shared store records, as one look found it. A node's lease is another thing.
struct LeaderLease {
    /// Changes whenever the lease is taken, renewed or given up, and whenever the database restarts.
    std::string stamp{};
    bool vacant = false;     ///< The last leader gave it up, and the database has not restarted since.
    Millis term_length{};    ///< How long a take or a renewal keeps the lease for its holder.
    std::uint64_t term = 0;  ///< Counts the times that the lease was taken.
    std::string holder{};    ///< The holder's address and host, only for people to read.
};

/// Decides when this broker leads, without I/O. No two clocks are compared: a leader counts its term from before it
/// asked, and stops early; a rival counts the same term from after it saw the lease, and takes only a lease that has
/// not changed since. One request is out at a time, and `now` is read before a request and after an answer.
class Leadership {
public:
    enum class Request : std::uint8_t {
        look,     ///< Answer with `on_lease`.
        take,     ///< Only if the lease still has `stamp`. This and the next two: answer with `on_answer`.
        renew,    ///< Only if it is still held for our latest `take`.
        release,  ///< On the same condition as `renew`.
    };

    explicit Leadership(Millis term_length) : term_length_(term_length) {}

    [[nodiscard]] Instant next_request_at() const { return next_request_at_; }
    [[nodiscard]] Request request(Instant now);
    /// Ends our term, and says what to ask last, if anything. No request may be out, and none follows until `resume`.
    [[nodiscard]] std::optional<Request> resign(Instant now);
    void resume() { next_request_at_ = long_ago; }

    void on_lease(LeaderLease lease, Instant now);
    void on_answer(bool done, Instant now);
    /// No answer came. The request may have been carried out, or may be yet.
    void on_failure(Instant now);

    /// The number of the `take` by which this broker leads; 0 if it does not. A number that has ended never comes
    /// back. Ask before anything is accepted, granted or settled, with the time that the core is given.
    [[nodiscard]] std::uint64_t held_lease(Instant now);
    /// When our term ends unless it is renewed.
    [[nodiscard]] Instant leads_until() const { return leads_until_; }
    /// Counts our `take` requests, granted or not.
    [[nodiscard]] std::uint64_t takes() const { return takes_; }
    [[nodiscard]] const LeaderLease& lease() const { return lease_; }

private:
    /// The pause between two looks. It is short even for a long term, since a lease that was given up may be taken at
    /// once.
    [[nodiscard]] Duration look_interval() const { return std::min<Duration>(Duration(term_length_) / 32, Millis(60)); }

    Millis term_length_;
    LeaderLease lease_;
    Instant unchanged_since_ = never;
    bool may_take_ = false;
    Request asked_ = Request::look;
    Instant asked_at_ = long_ago;
    Instant next_request_at_ = long_ago;  ///< Invariant: `never` while a request is out.
    Instant leads_until_ = long_ago;      ///< Invariant: `long_ago` until a take has been granted.
    std::uint64_t takes_ = 0;
};

/// What a broker that does not lead says to a node: it sends away a hello, and has any session say hello again.
[[nodiscard]] std::optional<BrokerMessage> answer_as_standby(const NodeMessage& message, const BrokerStatus& broker);

}  // namespace wipecast::detail
