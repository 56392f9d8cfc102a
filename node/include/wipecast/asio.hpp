#pragma once

// Caches and tickets for Boost.Asio 1.74 or later. No other header of ours includes Boost, and nothing more is linked.
//
// Each function takes a completion token for `void(std::exception_ptr, RESULT)`. The handler must have an executor, as
// `use_awaitable` and `bind_executor` give it. It is called there, never from inside the call, and until then the loop
// has work. If the loop is destroyed first, so is the handler, and a load under way passes to a caller that waits for
// it.
//
// From Boost 1.77, terminal cancellation ends a wait with `operation_aborted`, and is passed on to a running loader.
// If that loader then throws, its load passes to a waiter too, who never sees the error.

#include <utility>  // Asio 1.74 needs it first.

#include <concepts>
#include <exception>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <wipecast/cache.hpp>
#include <wipecast/detail/asio_load_executor.hpp>
#include <wipecast/detail/asio_waiter.hpp>
#include <wipecast/ticket.hpp>

#ifndef BOOST_ASIO_HAS_CO_AWAIT
#error "Asio has not detected coroutines: with clang, add -DBOOST_ASIO_HAS_CO_AWAIT -DBOOST_ASIO_HAS_STD_COROUTINE"
#endif

namespace wipecast {

namespace detail {

template <typename Loader>
concept KeyLoader = std::invocable<Loader&, const std::string&> || std::invocable<Loader&, const std::string&, Load&>;

/// The steps in which `async_get` differs from `async_get_many`.
template <typename V, typename Loader>
struct KeyRead {
    using Steps = Lookup<V>;
    using Result = std::shared_ptr<const V>;

    Cache<V>* cache;
    std::string key;
    Loader loader;

    Steps begin(Load* parent) const { return parent != nullptr ? cache->lookup(key, *parent) : cache->lookup(key); }
    static Result result(const Steps& lookup) { return lookup.value(); }

    boost::asio::awaitable<void> load(Steps& lookup, CurrentLoad& current) {
        Result value;
        {
            const CurrentLoad::Scope scope(current, lookup.load());
            if constexpr (std::invocable<Loader&, const std::string&, Load&>) {
                value = share<V>(co_await loader(std::as_const(key), lookup.load()));
            } else {
                value = share<V>(co_await loader(std::as_const(key)));
            }
        }
        lookup.complete(std::move(value));
    }
};

template <typename V, typename Loader>
struct BatchRead {
    using Steps = BatchLookup<V>;
    using Result = std::vector<std::shared_ptr<const V>>;

    Cache<V>* cache;
    std::vector<std::string> keys;
    Loader loader;

    Steps begin(Load* parent) const {
        return parent != nullptr ? cache->lookup_many(keys, *parent) : cache->lookup_many(keys);
    }
    static Result result(const Steps& lookup) { return lookup.values(); }

    boost::asio::awaitable<void> load(Steps& lookup, CurrentLoad& current) {
        {
            const CurrentLoad::Scope scope(current, lookup.batch().load());
            co_await loader(lookup.batch());
        }
        lookup.complete();
    }
};

template <typename Steps>
struct LookupSource {
    Steps* lookup;

    void subscribe(std::function<void()> wake) const { lookup->on_ready(std::move(wake)); }
    static std::monostate result() { return {}; }
};

struct TicketSource {
    Ticket ticket;

    void subscribe(std::function<void()> wake) const {
        ticket.on_done([wake = std::move(wake)](const Receipt&) { wake(); });
    }
    [[nodiscard]] Receipt result() const { return ticket.receipt(); }
};

template <typename Steps>
boost::asio::awaitable<std::monostate> until_ready(Steps& lookup) {
    boost::asio::use_awaitable_t<> token;
    return boost::asio::async_initiate<boost::asio::use_awaitable_t<>, void(std::exception_ptr, std::monostate)>(
        StartWaiter{}, token, LookupSource<Steps>{&lookup});
}

// g++ 12 warns about the coroutine's own frame when the loader's type is local to the user's file.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
/// It owns the lookup, so whatever ends it early also abandons the load.
template <typename Read>
boost::asio::awaitable<typename Read::Result> finish_read(Read read, typename Read::Steps lookup,
                                                          std::shared_ptr<CurrentLoad> current) {
    for (Step step = lookup.step(); step != Step::done; step = lookup.step()) {
        if (step == Step::wait) {
            co_await until_ready(lookup);
            continue;
        }
        std::exception_ptr error;
        try {
            co_await read.load(lookup, *current);
            continue;
        } catch (...) {
            error = std::current_exception();
        }
#if WIPECAST_ASIO_CANCELLATION
        const auto cancellation = co_await boost::asio::this_coro::cancellation_state;
        if (cancellation.cancelled() != boost::asio::cancellation_type::none) std::rethrow_exception(error);
#endif
        if (lookup.step() != Step::load) std::rethrow_exception(error);  // It was `complete` that threw.
        lookup.fail(std::move(error));
    }
    co_return Read::result(lookup);
}
#pragma GCC diagnostic pop

struct StartRead {
    template <typename Handler, typename Read>
    void operator()(Handler handler, Read read, Load* parent) const {
        const boost::asio::any_io_executor executor = executor_of(handler);
        const LoadExecutor* const outer = LoadExecutor::inside(executor);
        std::optional<typename Read::Steps> lookup;
        typename Read::Result result;
        std::exception_ptr error;
        bool done = true;
        try {
            const auto begin = [&](Load* load) { return read.begin(load); };
            lookup.emplace(parent == nullptr && outer != nullptr ? outer->current->visit(begin) : begin(parent));
            done = lookup->step() == Step::done;
            if (done) result = Read::result(*lookup);
        } catch (...) {
            error = std::current_exception();
        }
        if (done) {
            // A hit needs no coroutine.
            boost::asio::post(executor, [handler = std::move(handler), error, result = std::move(result)]() mutable {
                std::move(handler)(std::move(error), std::move(result));
            });
            return;
        }
        auto current = std::make_shared<CurrentLoad>();
        const boost::asio::any_io_executor own = LoadExecutor{outer != nullptr ? outer->inner : executor, current};
        boost::asio::co_spawn(own, finish_read(std::move(read), std::move(*lookup), std::move(current)),
                              std::move(handler));
    }
};

template <typename Token, typename Read>
auto async_read_cache(Read read, Load* parent, Token& token) {
    return boost::asio::async_initiate<Token, void(std::exception_ptr, typename Read::Result)>(StartRead{}, token,
                                                                                               std::move(read), parent);
}

}  // namespace detail

/// `Cache::get` for an event loop. The result is a `std::shared_ptr<const V>`.
///
/// The loader is a coroutine that takes `(key)` or `(key, Load&)`, and returns an `awaitable` of what a loader of `get`
/// may return. It runs on the handler's executor. It and the key, a `std::string`, are kept until it has finished.
/// Any read that it makes there is nested in its load. The cache must last until the operation has
/// started, which with `use_awaitable` is at the `co_await`.
/// Errors: those of `get`, all through the handler. A loader's exception arrives unchanged.
template <typename V, detail::KeyLoader Loader, typename Token>
auto async_get(Cache<V>& cache, std::string_view key, Loader loader, Token&& token) {
    return detail::async_read_cache<Token>(detail::KeyRead<V, Loader>{&cache, std::string(key), std::move(loader)},
                                           nullptr, token);
}

/// The same, nested in `parent`: for a read on another executor than the loader's, or under a `lookup` of your own.
template <typename V, detail::KeyLoader Loader, typename Token>
auto async_get(Cache<V>& cache, std::string_view key, Load& parent, Loader loader, Token&& token) {
    return detail::async_read_cache<Token>(detail::KeyRead<V, Loader>{&cache, std::string(key), std::move(loader)},
                                           &parent, token);
}

/// `Cache::get_many` in the same way. The result is a `std::vector<std::shared_ptr<const V>>`, and the loader a
/// coroutine that takes a `Batch<V>&` and returns `awaitable<void>`.
template <typename V, detail::KeyRange Keys = std::initializer_list<std::string_view>, std::invocable<Batch<V>&> Loader,
          typename Token>
auto async_get_many(Cache<V>& cache, Keys&& keys, Loader loader, Token&& token) {
    return detail::async_read_cache<Token>(
        detail::BatchRead<V, Loader>{&cache, detail::UntypedCache::copy(keys), std::move(loader)}, nullptr, token);
}

template <typename V, detail::KeyRange Keys = std::initializer_list<std::string_view>, std::invocable<Batch<V>&> Loader,
          typename Token>
auto async_get_many(Cache<V>& cache, Keys&& keys, Load& parent, Loader loader, Token&& token) {
    return detail::async_read_cache<Token>(
        detail::BatchRead<V, Loader>{&cache, detail::UntypedCache::copy(keys), std::move(loader)}, &parent, token);
}

/// Waits until the ticket's receipt is final, and gives that Receipt. Cancelling ends the wait, not the announcement.
template <typename Token>
auto async_wait(const Ticket& ticket, Token&& token) {
    return boost::asio::async_initiate<Token, void(std::exception_ptr, Receipt)>(detail::StartWaiter{}, token,
                                                                                 detail::TicketSource{ticket});
}

}  // namespace wipecast
