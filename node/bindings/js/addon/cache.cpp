#include "node.hpp"

namespace wipecast::js {

namespace {

struct Cache {
    explicit Cache(std::shared_ptr<Node> of) : node(std::move(of)) {}
    ~Cache() {
        if (handle != nullptr) node->watcher->discard(handle);
    }
    Cache(const Cache&) = delete;
    Cache& operator=(const Cache&) = delete;
    Cache(Cache&&) = delete;
    Cache& operator=(Cache&&) = delete;

    std::shared_ptr<Node> node;
    wipecast_cache* handle = nullptr;
};
using SharedCache = std::shared_ptr<Cache>;

Cache& cache_of(const Call& call) { return *call.external<SharedCache>(0); }
Lookup& lookup_of(const Call& call) { return cache_of(call).node->lookups.at(call.integer(1)); }

napi_value cache_new(const Call& call) {
    auto cache = std::make_shared<Cache>(call.external<std::shared_ptr<Node>>(0));
    check(wipecast_cache_new(cache->node->handle, text_of(call.text(1)), call.options(2).get(), 0, &cache->handle));
    return call.make_external(std::move(cache));
}

/// The path of a hit, which does without Call: the cache is bound to the function, and nothing can fail.
template <int (*Test)(wipecast_cache*, std::uint64_t, std::uint64_t)>
napi_value test_entry(napi_env env, napi_callback_info info) {
    std::array<napi_value, 2> arguments{};
    std::size_t count = arguments.size();
    void* cache = nullptr;
    double slot = 0;
    double generation = 0;
    napi_value result = nullptr;
    if (napi_get_cb_info(env, info, &count, arguments.data(), nullptr, &cache) == napi_ok &&
        napi_get_value_double(env, arguments[0], &slot) == napi_ok &&
        napi_get_value_double(env, arguments[1], &generation) == napi_ok) {
        const int servable = Test(static_cast<wipecast_cache*>(cache), static_cast<std::int64_t>(slot),
                                  static_cast<std::int64_t>(generation));
        napi_get_boolean(env, servable != 0, &result);
    }
    return result;
}

template <int (*Test)(wipecast_cache*, std::uint64_t, std::uint64_t)>
napi_value bind_test(const Call& call) {
    auto share = std::make_unique<SharedCache>(call.external<SharedCache>(0));
    napi_value function = nullptr;
    check(napi_create_function(call.env(), "test", NAPI_AUTO_LENGTH, test_entry<Test>, (*share)->handle, &function));
    check(napi_add_finalizer(call.env(), function, share.get(), Call::destroy<SharedCache>, nullptr, nullptr));
    std::ignore = share.release();
    return function;
}

napi_value cache_close(const Call& call) {
    wipecast_cache_close(cache_of(call).handle);
    return nullptr;
}

napi_value cache_fresh(const Call& call) { return call.make_boolean(wipecast_cache_fresh(cache_of(call).handle) != 0); }

napi_value cache_verify(const Call& call) {
    check(wipecast_cache_verify(cache_of(call).handle, call.number(1)));
    return nullptr;
}

napi_value cache_stats(const Call& call) {
    std::array<std::uint64_t, WIPECAST_STAT_COUNT> stats{};
    wipecast_cache_stats(cache_of(call).handle, stats.data(), stats.size());
    return call.make_object({{"hits", call.make_number(stats[WIPECAST_STAT_HITS])},
                             {"misses", call.make_number(stats[WIPECAST_STAT_MISSES])},
                             {"bypasses", call.make_number(stats[WIPECAST_STAT_BYPASSES])},
                             {"evictions", call.make_number(stats[WIPECAST_STAT_EVICTIONS])},
                             {"entries", call.make_number(stats[WIPECAST_STAT_ENTRIES])},
                             {"bytes", call.make_number(stats[WIPECAST_STAT_BYTES])},
                             {"verified", call.make_number(stats[WIPECAST_STAT_VERIFIED])},
                             {"unannounced", call.make_number(stats[WIPECAST_STAT_UNANNOUNCED])}});
}

napi_value make_entry(const Call& call, const wipecast_entry& entry) {
    return call.make_array(
        {call.make_number(entry.value), call.make_number(entry.slot), call.make_number(entry.generation)});
}

napi_value cache_peek(const Call& call) {
    wipecast_entry entry{};
    check(wipecast_cache_peek(cache_of(call).handle, text_of(call.text(1)), call.bigint(2), &entry));
    return entry.value == 0 ? nullptr : make_entry(call, entry);
}

napi_value lookup_new(const Call& call) {
    const Cache& cache = cache_of(call);
    const std::int32_t manner = call.boolean(3) ? WIPECAST_LOOKUP_IMPATIENT : WIPECAST_LOOKUP_ASYNC;
    const wipecast_load parent = call.bigint(4);
    wipecast_lookup* made = nullptr;
    Lookup lookup{.keys = 1};
    if (call.is(2, napi_string)) {
        check(wipecast_cache_lookup(cache.handle, text_of(call.text(2)), manner, parent, &made));
    } else {
        const std::vector<std::string> keys = call.texts(2);
        lookup.keys = keys.size();
        check(wipecast_cache_lookup_many(cache.handle, texts_of(keys).data(), keys.size(), manner, parent, &made));
    }
    lookup.handle.reset(made);
    cache.node->lookups.emplace(call.integer(1), std::move(lookup));
    return nullptr;
}

napi_value lookup_free(const Call& call) {
    cache_of(call).node->lookups.erase(call.integer(1));
    return nullptr;
}

napi_value lookup_step(const Call& call) {
    std::int32_t step = 0;
    check(wipecast_lookup_step(lookup_of(call).handle.get(), &step));
    return call.make_number(step);
}

napi_value on_ready(const Call& call) {
    check(wipecast_lookup_on_ready(lookup_of(call).handle.get(), call.integer(1)));
    return nullptr;
}

napi_value lookup_wanted(const Call& call) {
    const wipecast_wanted* wanted = nullptr;
    std::size_t count = 0;
    wipecast_load load = 0;
    check(wipecast_lookup_wanted(lookup_of(call).handle.get(), &wanted, &count, &load));
    std::vector<napi_value> result{call.make_bigint(load)};
    for (std::size_t place = 0; place < count; ++place) {
        const wipecast_wanted& key = wanted[place];
        result.push_back(
            call.make_array({call.make_number(key.index), call.make_bigint(key.load), call.make_number(key.cached)}));
    }
    return call.make_array(result);
}

napi_value lookup_put(const Call& call) {
    check(wipecast_lookup_put(lookup_of(call).handle.get(), call.integer(2), call.integer(3), call.boolean(4) ? 1 : 0));
    return nullptr;
}

napi_value lookup_complete(const Call& call) {
    check(wipecast_lookup_complete(lookup_of(call).handle.get()));
    return nullptr;
}

napi_value lookup_fail(const Call& call) {
    check(wipecast_lookup_fail(lookup_of(call).handle.get(), call.integer(2)));
    return nullptr;
}

napi_value lookup_result(const Call& call) {
    const Lookup& lookup = lookup_of(call);
    std::vector<wipecast_entry> entries(lookup.keys);
    wipecast_value error = 0;
    check(wipecast_lookup_result(lookup.handle.get(), entries.data(), &error));
    if (error != 0) return call.make_number(error);
    std::vector<napi_value> result;
    result.reserve(entries.size());
    for (const wipecast_entry& entry : entries) result.push_back(make_entry(call, entry));
    return call.make_array(result);
}

napi_value load_depends_on(const Call& call) {
    check(wipecast_load_depends_on(call.bigint(0), text_of(call.text(1)), text_of(call.text(2))));
    return nullptr;
}

napi_value load_dont_store(const Call& call) {
    wipecast_load_dont_store(call.bigint(0));
    return nullptr;
}

napi_value load_bytes(const Call& call) {
    wipecast_load_bytes(call.bigint(0), call.integer(1));
    return nullptr;
}

}  // namespace

void define_caches(napi_env env, napi_value exports) {
    define(env, exports, "cacheNew", cache_new);
    define(env, exports, "bindHit", bind_test<wipecast_cache_hit>);
    define(env, exports, "bindHolds", bind_test<wipecast_cache_holds>);
    define(env, exports, "cacheClose", cache_close);
    define(env, exports, "cacheFresh", cache_fresh);
    define(env, exports, "cacheVerify", cache_verify);
    define(env, exports, "cacheStats", cache_stats);
    define(env, exports, "cachePeek", cache_peek);
    define(env, exports, "lookupNew", lookup_new);
    define(env, exports, "lookupFree", lookup_free);
    define(env, exports, "lookupStep", lookup_step);
    define(env, exports, "onReady", on_ready);
    define(env, exports, "lookupWanted", lookup_wanted);
    define(env, exports, "lookupPut", lookup_put);
    define(env, exports, "lookupComplete", lookup_complete);
    define(env, exports, "lookupFail", lookup_fail);
    define(env, exports, "lookupResult", lookup_result);
    define(env, exports, "loadDependsOn", load_depends_on);
    define(env, exports, "loadDontStore", load_dont_store);
    define(env, exports, "loadBytes", load_bytes);
}

}  // namespace wipecast::js
