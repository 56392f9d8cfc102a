#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "broker/core/election.hpp"
#include "broker/store/lease_store.hpp"
#include "lib/os/waker.hpp"

namespace wipecast::detail {

/// Runs Leadership against a shared store, on a thread of its own. A term ends by the clock of whoever asks for
/// `lease_id`, so a database that hangs that thread cannot prolong it.
class Elector final : public Election {
public:
    /// `name` is what others will know us by. It wakes `waker` after each answer from the store.
    Elector(std::unique_ptr<LeaseStore> store, Millis term_length, std::string name, const Waker& waker);
    ~Elector() override { stop(); }
    Elector(const Elector&) = delete;
    Elector& operator=(const Elector&) = delete;
    Elector(Elector&&) = delete;
    Elector& operator=(Elector&&) = delete;

    [[nodiscard]] std::uint64_t lease_id(Instant now) override;
    [[nodiscard]] Instant leads_until() override;
    [[nodiscard]] Standing standing(Instant now) override;

    /// The answer to each wake-up of a broker that is in order. One that gives none for two terms is stuck, or cannot
    /// use the log, so we give up the lease, and leave it to others for as long again.
    void note_fit();
    /// Gives up the lease, so the broker must have stopped serving.
    void stop();

private:
    void run();
    void resign(const char* reason, std::unique_lock<std::mutex>& lock);
    /// Lets go of the lock while it waits for the store.
    void ask(Leadership::Request request, std::unique_lock<std::mutex>& lock);

    std::unique_ptr<LeaseStore> store_;
    Duration patience_;
    std::string name_;
    const Waker* waker_;
    std::uint64_t first_lease_id_;

    std::mutex mutex_;  ///< Guards the next six.
    Leadership leadership_;
    Leadership::Request last_request_ = Leadership::Request::look;
    std::string trouble_;                 ///< Why the last request failed; empty if it did not.
    const char* resigned_for_ = nullptr;  ///< Why we gave up the lease, until we next ask for it.
    Instant unfit_since_ = never;
    bool stopping_ = false;

    std::condition_variable stopped_;
    std::thread thread_;
};

}  // namespace wipecast::detail
