#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "lib/os/latch.hpp"
#include "tools/cli/listen/http_client.hpp"
#include "tools/cli/listen/listening.hpp"
#include "tools/cli/purge/purge_routes.hpp"
#include "tools/cli/purge/purge_schedule.hpp"

namespace wipecast::cli {

/// Runs a PurgeSchedule for a durable node, with a thread and a connection for each request in flight.
class Purger : public Recipient {
public:
    /// Errors: InvalidInput if `http` cannot be used.
    Purger(PurgeRoutes routes, const PurgeSchedule::Settings& settings, const HttpSettings& http);
    ~Purger() override;
    Purger(const Purger&) = delete;
    Purger& operator=(const Purger&) = delete;
    Purger(Purger&&) = delete;
    Purger& operator=(Purger&&) = delete;

    void take(const Broadcaster& node, const Event& event) override;
    void take(const Broadcaster& node, const Reset& reset) override;
    [[nodiscard]] std::string trouble() override;
    void start_over() override;
    void stop() final;

private:
    using Lock = std::unique_lock<std::mutex>;

    [[nodiscard]] Lock wait_for_room();
    [[nodiscard]] bool is_over() const { return stopped_.raised() || schedule_.is_answered(); }
    /// Ends the listener's call. Errors: Unavailable unless its requests have succeeded.
    void end(const Broadcaster& node, const std::string& entity);
    void look_ahead(const Broadcaster& node);
    void send_until_stopped(HttpClient& client);

    PurgeRoutes routes_;
    std::set<std::string> warned_entities_;  ///< Those that have had a key which became a reset.
    detail::Latch stopped_;
    std::mutex mutex_;
    std::condition_variable wanted_;
    std::condition_variable answered_;
    PurgeSchedule schedule_;
    std::vector<std::unique_ptr<HttpClient>> clients_;
    std::vector<std::jthread> senders_;  ///< They come last, since they use the other members.
};

}  // namespace wipecast::cli
