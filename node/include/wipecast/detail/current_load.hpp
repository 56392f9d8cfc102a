#pragma once

#include <functional>
#include <mutex>

#include <wipecast/load.hpp>

namespace wipecast::detail {

/// The load that one operation is running, if any.
class CurrentLoad {
public:
    /// Makes `load` the current one while this lives.
    class Scope {
    public:
        Scope(CurrentLoad& current, Load& load) : current_(current) { current_.set(&load); }
        ~Scope() { current_.set(nullptr); }
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        Scope(Scope&&) = delete;
        Scope& operator=(Scope&&) = delete;

    private:
        CurrentLoad& current_;
    };

    /// Calls `use` with the load, which does not end meanwhile; or with null.
    auto visit(const auto& use) {
        const std::lock_guard lock(mutex_);
        return use(load_);
    }

    /// Reads that `work` makes on this thread are nested in whichever load is current by then.
    void run(const std::function<void()>& work);

private:
    void set(Load* load) {
        const std::lock_guard lock(mutex_);
        load_ = load;
    }

    std::recursive_mutex mutex_;  ///< A lookup that `visit` begins without a parent asks for one again.
    Load* load_ = nullptr;
};

}  // namespace wipecast::detail
