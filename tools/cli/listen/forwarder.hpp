#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "tools/cli/listen/http_client.hpp"
#include "tools/cli/listen/kylin_route.hpp"
#include "tools/cli/listen/listening.hpp"

namespace wipecast::cli {

/// Hands events and resets to a server by Kylin's routes.
class Forwarder : public Recipient {
public:
    /// A durable node begins with a reset or resumes, so its server needs no other clearing.
    Forwarder(HttpClient& server, std::string url, bool durable)
        : server_(server), url_(std::move(url)), durable_(durable), never_cleared_(!durable) {}

    void take(const Broadcaster& node, const Event& event) override;
    void take(const Broadcaster& node, const Reset& reset) override;
    /// Nothing records what the server missed while no forwarder ran, so it is cleared.
    void catch_up(const Broadcaster& node) override;

private:
    /// Where the broker's log ends. Two equal readings mean that it accepted no event or reset between them.
    struct LogEnd {
        std::uint64_t history = 0;
        std::uint64_t run = 0;
        std::uint64_t events = 0;
        bool operator==(const LogEnd&) const = default;
    };

    [[nodiscard]] static std::optional<LogEnd> ask_log_end(const Broadcaster& node);
    void clear_server(const Broadcaster& node);
    void put(const KylinRoute& route);

    HttpClient& server_;
    std::string url_;
    bool durable_;
    std::mutex mutex_;
    bool never_cleared_;
    std::optional<LogEnd> cleared_through_;  ///< The log's end before the last successful clearing began.
    std::set<std::string> unfit_entities_;   ///< The entities that fit no path, and have had their warning.
};

}  // namespace wipecast::cli
