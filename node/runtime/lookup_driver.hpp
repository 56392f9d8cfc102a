#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "node/cache/lookup_core.hpp"
#include "node/runtime/cache_driver.hpp"

namespace wipecast::detail {

/// Gives a LookupCore the real clock, and runs the user's code that it leaves.
class LookupDriver {
public:
    /// A lookup whose owner takes its steps. It keeps the cache's logic and its keys alive.
    LookupDriver(std::shared_ptr<CacheDriver> cache, Load* parent,
                 LookupCore::Manner manner = LookupCore::Manner::async);
    /// One for `run`, whose caller keeps those.
    explicit LookupDriver(CacheDriver& cache);
    ~LookupDriver();
    LookupDriver(const LookupDriver&) = delete;
    LookupDriver& operator=(const LookupDriver&) = delete;

    // Either takes the first step.
    void start(std::string_view key);
    void start(std::vector<std::string> keys);

    [[nodiscard]] Step step();
    /// Throws UsageError, which names `member`, unless that is where it stands.
    LookupCore& at(Step step, const char* member);
    /// The same for Step::load, which `step` must have said: else the value may have been read before the load began.
    LookupCore& told_to_load(const char* member);
    /// Ends Step::load. A callback may destroy the lookup before this returns.
    void complete(const std::exception_ptr& error);
    void on_ready(std::function<void()> callback);
    [[nodiscard]] bool wait(Duration timeout) { return core_.block_until_ready(timeout); }
    static void call_now(std::function<void()> callback);

    /// Takes a blocking lookup to its end, and calls `loader` whenever it must load.
    LookupCore& run(const std::function<void(Loading&)>& loader);

private:
    std::shared_ptr<CacheDriver> kept_cache_;
    CacheDriver* cache_;
    std::string kept_key_;
    std::vector<std::string> keys_;
    bool has_stepped_ = false;
    LookupCore core_;
};

}  // namespace wipecast::detail
