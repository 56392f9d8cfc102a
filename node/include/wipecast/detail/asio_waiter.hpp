#pragma once

// Part of <wipecast/asio.hpp>: how a callback from any thread becomes a completion on an event loop.

#include <utility>  // Asio 1.74 needs it first.

#include <concepts>
#include <exception>
#include <memory>
#include <mutex>
#include <unordered_set>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/system/system_error.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION >= 107700
#include <boost/asio/associated_cancellation_slot.hpp>
/// 1 if this Boost has per-operation cancellation.
#define WIPECAST_ASIO_CANCELLATION 1
#else
#define WIPECAST_ASIO_CANCELLATION 0
#endif

namespace wipecast::detail {

template <typename Handler>
boost::asio::any_io_executor executor_of(const Handler& handler) {
    // Asio would run such a handler, and with it the loader, on a thread of its own choosing.
    static_assert(!std::same_as<boost::asio::associated_executor_t<Handler>, boost::asio::associated_executor_t<void*>>,
                  "this handler has no executor: pass boost::asio::bind_executor(loop, handler)");
    return boost::asio::get_associated_executor(handler);
}

/// The operations that wait on one loop. It ends them when the loop is destroyed, before they can post to it.
class WaiterService : public boost::asio::execution_context::service {
public:
    class Waiter {
    public:
        virtual ~Waiter() = default;
        /// Destroys the handler uncalled. The loop is never used afterwards.
        virtual void discard() = 0;
    };

    static inline boost::asio::execution_context::id id;

    explicit WaiterService(boost::asio::execution_context& context) : service(context) {}

    /// False if the loop is being destroyed.
    [[nodiscard]] bool add(std::shared_ptr<Waiter> waiter) {
        const std::lock_guard lock(mutex_);
        return !shut_down_ && waiters_.insert(std::move(waiter)).second;
    }

    void remove(const std::shared_ptr<Waiter>& waiter) {
        const std::lock_guard lock(mutex_);
        waiters_.erase(waiter);
    }

private:
    void shutdown() override {
        std::unique_lock lock(mutex_);
        shut_down_ = true;
        const auto waiters = std::move(waiters_);
        lock.unlock();
        for (const std::shared_ptr<Waiter>& waiter : waiters) waiter->discard();
    }

    std::mutex mutex_;
    bool shut_down_ = false;
    std::unordered_set<std::shared_ptr<Waiter>> waiters_;
};

/// Calls `handler(error, source.result())` on its executor, after the callback given to `source.subscribe` was called
/// or the operation was cancelled. That callback may come from any thread, also long after the loop has gone.
template <typename Source, typename Handler>
class CallbackWaiter final : public WaiterService::Waiter,
                             public std::enable_shared_from_this<CallbackWaiter<Source, Handler>> {
public:
    CallbackWaiter(Source source, Handler handler) : source_(std::move(source)) {
        namespace asio = boost::asio;
        asio::any_io_executor work = asio::prefer(executor_of(handler), asio::execution::outstanding_work.tracked);
        service_ = &asio::use_service<WaiterService>(asio::query(work, asio::execution::context));
        pending_ = std::make_unique<Pending>(std::move(work), std::move(handler));
    }

    void start() {
        const auto self = this->shared_from_this();
        if (!service_->add(self)) return;
        try {
#if WIPECAST_ASIO_CANCELLATION
            if (auto slot = boost::asio::get_associated_cancellation_slot(pending_->handler); slot.is_connected()) {
                slot.assign([self](boost::asio::cancellation_type type) {
                    if (type == boost::asio::cancellation_type::none) return;
                    self->wake(
                        std::make_exception_ptr(boost::system::system_error(boost::asio::error::operation_aborted)));
                });
            }
#endif
            source_.subscribe([self] { self->wake(nullptr); });
        } catch (...) {
            wake(std::current_exception());
        }
        // Not before now, or another thread of the loop could use the source while `subscribe` still runs.
        const std::lock_guard lock(mutex_);
        subscribed_ = true;
        post_if_due();
    }

    void discard() override { take_pending(); }

private:
    struct Pending {
        Pending(boost::asio::any_io_executor tracked, Handler to_call)
            : work(std::move(tracked)), handler(std::move(to_call)) {}

        boost::asio::any_io_executor work;  ///< Keeps the loop running.
        Handler handler;
    };

    void wake(std::exception_ptr error) {
        const std::lock_guard lock(mutex_);
        if (std::exchange(woken_, true)) return;
        error_ = std::move(error);
        post_if_due();
    }

    /// Needs `mutex_`, which keeps the loop's destructor waiting meanwhile.
    void post_if_due() {
        if (!subscribed_ || !woken_ || !pending_) return;
        boost::asio::post(pending_->work, [self = this->shared_from_this()] { self->complete(); });
    }

    void complete() {
        const std::unique_ptr<Pending> pending = take_pending();
        if (!pending) return;
        service_->remove(this->shared_from_this());
#if WIPECAST_ASIO_CANCELLATION
        boost::asio::get_associated_cancellation_slot(pending->handler).clear();
#endif
        std::move(pending->handler)(std::move(error_), source_.result());
    }

    std::unique_ptr<Pending> take_pending() {
        const std::lock_guard lock(mutex_);
        return std::move(pending_);
    }

    Source source_;
    WaiterService* service_ = nullptr;
    std::mutex mutex_;                  ///< Guards the rest.
    std::unique_ptr<Pending> pending_;  ///< Null once it has completed or been discarded.
    bool subscribed_ = false;
    bool woken_ = false;
    std::exception_ptr error_;
};

struct StartWaiter {
    template <typename Handler, typename Source>
    void operator()(Handler handler, Source source) const {
        std::make_shared<CallbackWaiter<Source, Handler>>(std::move(source), std::move(handler))->start();
    }
};

}  // namespace wipecast::detail
