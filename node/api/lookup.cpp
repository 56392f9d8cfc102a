#include <utility>

#include <wipecast/batch.hpp>
#include <wipecast/error.hpp>
#include <wipecast/lookup.hpp>

#include "node/runtime/lookup_driver.hpp"

namespace wipecast::detail {

LookupDriver& UntypedLookup::driver(const char* member) const {
    if (driver_) return *driver_;
    throw UsageError(
        std::string("a lookup's ") + member +
        (hit_ ? " is for Step::load, and this one is at Step::done" : " was called after it was moved from"));
}

Step UntypedLookup::step() { return hit_ ? Step::done : driver("step").step(); }

CachedValue UntypedLookup::value() const {
    return hit_ ? hit_ : driver("value").at(Step::done, "value").outcome().value;
}

std::vector<CachedValue> UntypedLookup::values() const { return driver("values").at(Step::done, "values").values(); }

UntypedBatch UntypedLookup::batch() const {
    driver("batch").told_to_load("batch");
    return {driver_.get()};
}

std::string_view UntypedLookup::key() const { return driver("key").at(Step::load, "key").runner()->key; }

Load& UntypedLookup::load() const { return *driver("load").at(Step::load, "load").runner(); }

void UntypedLookup::complete(CachedValue value) {
    driver("complete").told_to_load("complete").runner()->value = std::move(value);
    driver_->complete(nullptr);
}

void UntypedLookup::fail(const std::exception_ptr& error) {
    driver("fail").at(Step::load, "fail");
    if (!error) throw UsageError("a lookup's fail needs an exception");
    driver_->complete(error);
}

void UntypedLookup::on_ready(std::function<void()> callback) {
    if (!callback) throw UsageError("a lookup's on_ready needs a callback");
    hit_ ? LookupDriver::call_now(std::move(callback)) : driver("on_ready").on_ready(std::move(callback));
}

const std::vector<std::string>& UntypedBatch::keys() const { return driver->at(Step::load, "batch").batch_keys(); }

void UntypedBatch::put(std::string_view key, CachedValue value) const {
    Loading& loading = driver->at(Step::load, "batch").part_of_batch(key);
    loading.omitted = value == nullptr;
    loading.value = std::move(value);
}

Load& UntypedBatch::load(std::string_view key) const { return driver->at(Step::load, "batch").part_of_batch(key); }

Load& UntypedBatch::load() const { return *driver->at(Step::load, "batch").runner(); }

}  // namespace wipecast::detail
