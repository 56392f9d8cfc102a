#pragma once

// Part of <wipecast/asio.hpp>: how a read finds the load that it is nested in.

#include <utility>  // Asio 1.74 needs it first.

#include <functional>
#include <memory>
#include <typeinfo>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>

#include <wipecast/detail/current_load.hpp>

namespace wipecast::detail {

/// The caller's executor, with a CurrentLoad attached. Loaders run on it, because an executor is all that Asio hands
/// down from a coroutine to the operations that it awaits. It may outlive the load, in a socket that the loader made.
struct LoadExecutor {
    boost::asio::any_io_executor inner;
    std::shared_ptr<CurrentLoad> current;

    /// Null if `executor` is of another kind.
    static const LoadExecutor* inside(const boost::asio::any_io_executor& executor) {
        // Asio 1.74's `target` does not check the type.
        return executor.target_type() == typeid(LoadExecutor) ? executor.target<LoadExecutor>() : nullptr;
    }

    template <typename Function>
    void execute(Function&& function) const {
        inner.execute(
            [load = current, work = std::forward<Function>(function)]() mutable { load->run(std::ref(work)); });
    }

    [[nodiscard]] boost::asio::execution_context& query(boost::asio::execution::context_t property) const noexcept {
        return boost::asio::query(inner, property);
    }

    [[nodiscard]] LoadExecutor require(boost::asio::execution::blocking_t::never_t property) const {
        return {boost::asio::require(inner, property), current};
    }

    template <typename Property>
        requires(boost::asio::can_prefer<const boost::asio::any_io_executor&, Property>::value)
    [[nodiscard]] LoadExecutor prefer(Property property) const {
        return {boost::asio::prefer(inner, property), current};
    }

    bool operator==(const LoadExecutor& other) const noexcept {
        return inner == other.inner && current == other.current;
    }
};

}  // namespace wipecast::detail
