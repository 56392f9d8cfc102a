#include "node/runtime/lookup_driver.hpp"

#include <cxxabi.h>

#include <tuple>
#include <utility>

#include <wipecast/error.hpp>

namespace wipecast::detail {

namespace {

/// A callback that ends a load sets off the next, so those wait their turn and the stack stays shallow.
void run_callbacks(Callbacks& callbacks) noexcept {
    static thread_local Callbacks* running = nullptr;
    if (callbacks.empty()) return;
    if (running != nullptr) {
        running->splice(running->end(), callbacks);
        return;
    }
    const LoaderFrame frame(nullptr);
    running = &callbacks;
    for (; !callbacks.empty(); callbacks.pop_front()) {
        try {
            const std::function<void()> callback = std::move(callbacks.front());
            callback();
        } catch (...) {  // It belongs to another caller than the one whose thread this is.
        }
    }
    running = nullptr;
}

const char* name_of(Step step) {
    if (step == Step::done) return "Step::done";
    return step == Step::load ? "Step::load" : "Step::wait";
}

}  // namespace

LookupDriver::LookupDriver(std::shared_ptr<CacheDriver> cache, Load* parent, LookupCore::Manner manner)
    : kept_cache_(std::move(cache)),
      cache_(kept_cache_.get()),
      core_(cache_->core(), manner, LoaderFrame::parent(parent), cache_->draw()) {}

LookupDriver::LookupDriver(CacheDriver& cache)
    : cache_(&cache),
      core_(cache.core(), cache.may_wait() ? LookupCore::Manner::blocking : LookupCore::Manner::impatient,
            LoaderFrame::parent(nullptr), cache.draw()) {}

LookupDriver::~LookupDriver() {
    Aftermath aftermath;
    core_.abandon(aftermath);
    run_callbacks(aftermath.callbacks);
}

void LookupDriver::start(std::string_view key) {
    const Instant now = BootClock::now();
    core_.start(kept_cache_ ? kept_key_.assign(key) : key, now);
    std::ignore = core_.step(now);
}

void LookupDriver::start(std::vector<std::string> keys) {
    keys_ = std::move(keys);
    const Instant now = BootClock::now();
    core_.start(keys_, now);
    std::ignore = core_.step(now);
}

Step LookupDriver::step() {
    const Step next = core_.last_step() == Step::wait ? core_.step(BootClock::now()) : core_.last_step();
    has_stepped_ = true;
    return next;
}

LookupCore& LookupDriver::told_to_load(const char* member) {
    LookupCore& core = at(Step::load, member);
    if (has_stepped_) return core;
    throw UsageError(std::string("a lookup's ") + member +
                     " was called before its step; read the database only after step() has said Step::load");
}

LookupCore& LookupDriver::at(Step step, const char* member) {
    if (core_.last_step() == step) return core_;
    throw UsageError(std::string("a lookup's ") + member + " is for " + name_of(step) + ", and this one is at " +
                     name_of(core_.last_step()));
}

void LookupDriver::complete(const std::exception_ptr& error) {
    Aftermath aftermath;
    core_.complete(error, BootClock::now(), aftermath);
    cache_->compact_if_sparse();
    run_callbacks(aftermath.callbacks);
}

void LookupDriver::on_ready(std::function<void()> callback) {
    Callbacks callbacks;
    callbacks.push_back(std::move(callback));
    core_.keep_until_ready(callbacks);
    run_callbacks(callbacks);
}

void LookupDriver::call_now(std::function<void()> callback) {
    Callbacks callbacks;
    callbacks.push_back(std::move(callback));
    run_callbacks(callbacks);
}

LookupCore& LookupDriver::run(const std::function<void(Loading&)>& loader) {
    for (Step next = core_.last_step(); next != Step::done; next = step()) {
        if (next == Step::wait) {
            core_.block_until_ready();
            continue;
        }
        std::exception_ptr error;
        try {
            const LoaderFrame frame(core_.runner().get());
            loader(*core_.runner());
        } catch (const abi::__forced_unwind&) {
            throw;  // The thread is being cancelled, which abandons the load.
        } catch (...) {
            error = std::current_exception();
        }
        complete(error);
        if (error) std::rethrow_exception(error);
    }
    return core_;
}

}  // namespace wipecast::detail
