#include <utility>

#include <wipecast/error.hpp>

#include "node/c/boundary.hpp"
#include "node/c/handles.hpp"
#include "node/c/loads.hpp"
#include "node/runtime/lookup_driver.hpp"

using namespace wipecast::detail;

static_assert(WIPECAST_STEP_LOAD == static_cast<int>(wipecast::Step::load) &&
              WIPECAST_STEP_WAIT == static_cast<int>(wipecast::Step::wait) &&
              WIPECAST_LOOKUP_BLOCKING == static_cast<int>(LookupCore::Manner::blocking) &&
              WIPECAST_LOOKUP_IMPATIENT == static_cast<int>(LookupCore::Manner::impatient));

struct wipecast_lookup {  // NOLINT(readability-identifier-naming)
    wipecast_lookup(const wipecast_cache& cache, LookupCore::Manner manner, wipecast_load parent)
        : queue(cache.host->queue()),
          driver(cache.driver, LoadNumbers::find(parent).get(), manner),
          numbers(cache.driver) {}

    void number_loads(const LookupCore& core) {
        std::vector<wipecast_wanted> found;
        const wipecast_load whole = numbers.add(core.runner());
        const Read* last = nullptr;
        for (std::size_t index = 0; index < core.size(); ++index) {
            const Read& read = core.read(index);
            if (!read.own || (last != nullptr && &read <= last)) continue;
            last = &read;
            found.push_back({.index = index,
                             .load = read.own == core.runner() ? whole : numbers.add(read.own),
                             .cached = entry_of(read.to_verify, {}).value});
        }
        wanted = std::move(found);
        load = whole;
    }

    void end_load(const std::exception_ptr& error) {
        driver.complete(error);
        numbers.clear();
        load = 0;
    }

    std::shared_ptr<Queue> queue;
    LookupDriver driver;
    LoadNumbers numbers;
    wipecast_load load = 0;  ///< 0 until the host has asked what is wanted.
    std::vector<wipecast_wanted> wanted;
};

namespace {

/// A loader's error, as it passes through the cache.
struct HostError {
    std::shared_ptr<HostValue> error;
};

template <typename Keys>
void begin_lookup(const wipecast_cache& cache, Keys keys, std::int32_t manner, wipecast_load parent,
                  wipecast_lookup** lookup) {
    if (manner < WIPECAST_LOOKUP_ASYNC || manner > WIPECAST_LOOKUP_IMPATIENT) {
        throw wipecast::InvalidInput("unknown manner of lookup");
    }
    // A closed cache hears no events, so it cannot tell whether another's load is still good.
    if (cache.closed) manner = WIPECAST_LOOKUP_IMPATIENT;
    auto made = std::make_unique<wipecast_lookup>(cache, static_cast<LookupCore::Manner>(manner), parent);
    made->driver.start(std::move(keys));
    *lookup = made.release();
}

}  // namespace

wipecast_code wipecast_cache_lookup(wipecast_cache* cache, wipecast_text key, int32_t manner, wipecast_load parent,
                                    wipecast_lookup** lookup) {
    return guarded([&] { begin_lookup(*cache, view_of(key), manner, parent, lookup); });
}

wipecast_code wipecast_cache_lookup_many(wipecast_cache* cache, const wipecast_text* keys, size_t count, int32_t manner,
                                         wipecast_load parent, wipecast_lookup** lookup) {
    return guarded([&] { begin_lookup(*cache, strings_of(keys, count), manner, parent, lookup); });
}

void wipecast_lookup_free(wipecast_lookup* lookup) { delete lookup; }

wipecast_code wipecast_lookup_step(wipecast_lookup* lookup, int32_t* step) {
    return guarded([&] { *step = static_cast<std::int32_t>(lookup->driver.step()); });
}

int wipecast_lookup_wait(wipecast_lookup* lookup, int64_t timeout_ms) {
    return lookup->driver.wait(bounded(timeout_of(timeout_ms))) ? 1 : 0;
}

wipecast_code wipecast_lookup_on_ready(wipecast_lookup* lookup, wipecast_tag tag) {
    return guarded([&] {
        auto notice = std::make_shared<Notices>(make_notice({.kind = WIPECAST_NOTICE_READY, .tag = tag}));
        lookup->driver.on_ready([queue = lookup->queue, notice] { queue->post(*notice); });
    });
}

wipecast_code wipecast_lookup_wanted(wipecast_lookup* lookup, const wipecast_wanted** wanted, size_t* count,
                                     wipecast_load* load) {
    return guarded([&] {
        const LookupCore& core = lookup->driver.told_to_load("wanted");
        if (lookup->load == 0) lookup->number_loads(core);
        if (wanted != nullptr) *wanted = lookup->wanted.data();
        if (count != nullptr) *count = lookup->wanted.size();
        if (load != nullptr) *load = lookup->load;
    });
}

wipecast_code wipecast_lookup_put(wipecast_lookup* lookup, size_t index, wipecast_value value, int differs) {
    return guarded([&] {
        const LookupCore& core = lookup->driver.told_to_load("put");
        if (index >= core.size() || !core.read(index).own) {
            throw wipecast::UsageError("the key at index " + std::to_string(index) + " is not one that is wanted");
        }
        Loading& loading = *core.read(index).own;
        loading.value = value == 0 ? nullptr : std::make_shared<const HostValue>(lookup->queue, value, differs != 0);
        if (loading.kind == Loading::Kind::part_of_batch) loading.omitted = value == 0;
    });
}

wipecast_code wipecast_lookup_complete(wipecast_lookup* lookup) {
    return guarded([&] {
        lookup->driver.told_to_load("complete");
        lookup->end_load(nullptr);
    });
}

wipecast_code wipecast_lookup_fail(wipecast_lookup* lookup, wipecast_value error) {
    return guarded([&] {
        lookup->driver.at(wipecast::Step::load, "fail");
        if (error == 0) throw wipecast::UsageError("a lookup's fail needs an error other than 0");
        lookup->end_load(std::make_exception_ptr(HostError{std::make_shared<HostValue>(lookup->queue, error, false)}));
    });
}

wipecast_code wipecast_lookup_result(wipecast_lookup* lookup, wipecast_entry* entries, wipecast_value* error) {
    return guarded([&] {
        const LookupCore& core = lookup->driver.at(wipecast::Step::done, "result");
        try {
            if (core.error()) std::rethrow_exception(core.error());
        } catch (const HostError& failed) {
            *error = failed.error->number;
            return;
        }
        *error = 0;
        for (std::size_t index = 0; index < core.size(); ++index) {
            entries[index] = entry_of(core.read(index).value, core.read(index).handle);
        }
    });
}
