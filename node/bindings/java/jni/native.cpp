// The methods of org.wipecast.Native.
#include <array>
#include <bit>
#include <memory>

#include "java_types.hpp"
#include "method.hpp"

namespace wipecast::java {
namespace {

using Handle = HandleObject*;

template <typename Object>
Object* object_of(JNIEnv* env, Handle handle) {
    return std::bit_cast<Object*>(address_of(env, handle));
}
constexpr auto node_of = object_of<wipecast_node>;
constexpr auto cache_of = object_of<wipecast_cache>;
constexpr auto listener_of = object_of<wipecast_listener>;

/// Calls a function of the C interface whose last parameter is its result.
template <typename Result, typename Function, typename... Arguments>
Result result_of(JNIEnv* env, Function function, Arguments... arguments) {
    Result result{};
    check(env, function(arguments..., &result));
    return result;
}

wipecast_options* options_new(JNIEnv* env) { return result_of<wipecast_options*>(env, wipecast_options_new); }

void options_set_text(JNIEnv* env, wipecast_options* options, jbyteArray name, jbyteArray value) {
    check(env, wipecast_options_set_text(options, string_of(env, name).c_str(), text_of(string_of(env, value))));
}

void options_set_number(JNIEnv* env, wipecast_options* options, jbyteArray name, jdouble value) {
    check(env, wipecast_options_set_number(options, string_of(env, name).c_str(), value));
}

void options_free(JNIEnv* /*env*/, wipecast_options* options) { wipecast_options_free(options); }

wipecast_node* node_new(JNIEnv* env, wipecast_options* options) {
    return result_of<wipecast_node*>(env, wipecast_node_new, options);
}

void node_free(JNIEnv* /*env*/, wipecast_node* node) { wipecast_node_free(node); }

jbyteArray node_name(JNIEnv* env, Handle node) { return to_java(env, wipecast_node_name(node_of(env, node))); }

void node_begin_close(JNIEnv* env, Handle node, jlong timeout_ms) {
    check(env, wipecast_node_begin_close(node_of(env, node), timeout_ms));
}

bool node_fresh(JNIEnv* env, Handle node, jbyteArray entity) {
    return wipecast_node_fresh(node_of(env, node), text_of(string_of(env, entity))) != 0;
}

void node_on_fresh(JNIEnv* env, Handle node, jlong timeout_ms, jlong tag) {
    check(env, wipecast_node_on_fresh(node_of(env, node), timeout_ms, tag));
}

wipecast_ticket* node_announce(JNIEnv* env, Handle node, jbyteArray entity, jint action, jbyteArray key) {
    return result_of<wipecast_ticket*>(env, wipecast_node_announce, node_of(env, node), text_of(string_of(env, entity)),
                                       action, text_of(string_of(env, key)));
}

wipecast_ticket* node_announce_reset(JNIEnv* env, Handle node, jbyteArray entity) {
    return result_of<wipecast_ticket*>(env, wipecast_node_announce_reset, node_of(env, node),
                                       text_of(string_of(env, entity)));
}

wipecast_ticket* node_sync(JNIEnv* env, Handle node, jobjectArray entities) {
    const Texts texts(env, entities);
    return result_of<wipecast_ticket*>(env, wipecast_node_sync, node_of(env, node), texts.data(), texts.size());
}

void node_end_call(JNIEnv* env, Handle node, jlong call, jbyteArray failure) {
    const std::string why = failure == nullptr ? "" : string_of(env, failure);
    const wipecast_text text = text_of(why);
    wipecast_node_end_call(node_of(env, node), call, failure == nullptr ? nullptr : &text);
}

void node_notify(JNIEnv* env, Handle node, jbyteArray entity, jint action, jbyteArray key, bool with_static,
                 jlong inside, jlong tag) {
    check(env, wipecast_node_notify(node_of(env, node), text_of(string_of(env, entity)), action,
                                    text_of(string_of(env, key)), with_static ? 1 : 0, inside, tag));
}

NoticeObject* node_take_notice(JNIEnv* env, Handle node, jlong timeout_ms) {
    const std::unique_ptr<const wipecast_notice, decltype(&wipecast_notice_free)> notice(
        wipecast_node_take_notice(node_of(env, node), timeout_ms), wipecast_notice_free);
    return notice ? to_java(env, *notice) : nullptr;
}

jlongArray node_take_freed(JNIEnv* env, Handle node) {
    std::array<wipecast_value, 256> values;
    const std::size_t count = wipecast_node_take_freed(node_of(env, node), values.data(), values.size());
    return count == 0 ? nullptr : to_java(env, std::span(values).first(count));
}

ReceiptObject* ticket_wait_accepted(JNIEnv* env, wipecast_ticket* ticket, jlong timeout_ms) {
    const std::unique_ptr<const wipecast_receipt, decltype(&wipecast_receipt_free)> receipt(
        result_of<const wipecast_receipt*>(env, wipecast_ticket_wait_accepted, ticket, timeout_ms),
        wipecast_receipt_free);
    return to_java(env, *receipt);
}

void ticket_on_done(JNIEnv* env, wipecast_ticket* ticket, jlong tag) {
    check(env, wipecast_ticket_on_done(ticket, tag));
}

void ticket_free(JNIEnv* /*env*/, wipecast_ticket* ticket) { wipecast_ticket_free(ticket); }

wipecast_listener* listener_new(JNIEnv* env, Handle node, jlong tag) {
    return result_of<wipecast_listener*>(env, wipecast_listener_new, node_of(env, node), tag);
}

bool listener_register(JNIEnv* env, Handle listener, jint kind, jobjectArray entities) {
    const Texts texts(env, entities);
    return result_of<int>(env, wipecast_listener_register, listener_of(env, listener), kind, texts.data(), texts.size(),
                          1) != 0;
}

bool listener_unregister(JNIEnv* env, Handle listener) {
    return wipecast_listener_unregister(listener_of(env, listener)) != 0;
}

bool listener_fresh(JNIEnv* env, Handle listener) { return wipecast_listener_fresh(listener_of(env, listener)) != 0; }

void listener_free(JNIEnv* /*env*/, wipecast_listener* listener) { wipecast_listener_free(listener); }

wipecast_cache* cache_new(JNIEnv* env, Handle node, jbyteArray entity, wipecast_options* options, bool wait) {
    return result_of<wipecast_cache*>(env, wipecast_cache_new, node_of(env, node), text_of(string_of(env, entity)),
                                      options, wait ? 1 : 0);
}

void cache_close(JNIEnv* env, Handle cache) { wipecast_cache_close(cache_of(env, cache)); }

void cache_free(JNIEnv* /*env*/, wipecast_cache* cache) { wipecast_cache_free(cache); }

bool cache_fresh(JNIEnv* env, Handle cache) { return wipecast_cache_fresh(cache_of(env, cache)) != 0; }

void cache_verify(JNIEnv* env, Handle cache, jdouble share) {
    check(env, wipecast_cache_verify(cache_of(env, cache), share));
}

jlongArray cache_stats(JNIEnv* env, Handle cache) {
    std::array<std::uint64_t, WIPECAST_STAT_COUNT> stats{};
    wipecast_cache_stats(cache_of(env, cache), stats.data(), stats.size());
    return to_java(env, stats);
}

bool cache_hit(JNIEnv* /*env*/, wipecast_cache* cache, jlong slot, jlong generation) {
    return wipecast_cache_hit(cache, slot, generation) != 0;
}

bool cache_holds(JNIEnv* /*env*/, wipecast_cache* cache, jlong slot, jlong generation) {
    return wipecast_cache_holds(cache, slot, generation) != 0;
}

wipecast_value cache_peek(JNIEnv* env, Handle cache, jbyteArray key, jlong parent) {
    return result_of<wipecast_entry>(env, wipecast_cache_peek, cache_of(env, cache), text_of(string_of(env, key)),
                                     parent)
        .value;
}

wipecast_lookup* cache_lookup(JNIEnv* env, Handle cache, jbyteArray key, jint manner, jlong parent) {
    return result_of<wipecast_lookup*>(env, wipecast_cache_lookup, cache_of(env, cache), text_of(string_of(env, key)),
                                       manner, parent);
}

wipecast_lookup* cache_lookup_many(JNIEnv* env, Handle cache, jobjectArray keys, jint manner, jlong parent) {
    const Texts texts(env, keys);
    return result_of<wipecast_lookup*>(env, wipecast_cache_lookup_many, cache_of(env, cache), texts.data(),
                                       texts.size(), manner, parent);
}

void load_depends_on(JNIEnv* env, jlong load, jbyteArray entity, jbyteArray key) {
    check(env, wipecast_load_depends_on(load, text_of(string_of(env, entity)), text_of(string_of(env, key))));
}

void load_dont_store(JNIEnv* /*env*/, jlong load) { wipecast_load_dont_store(load); }

void load_bytes(JNIEnv* /*env*/, jlong load, jlong count) { wipecast_load_bytes(load, count); }

jint lookup_step(JNIEnv* env, wipecast_lookup* lookup) { return result_of<jint>(env, wipecast_lookup_step, lookup); }

void lookup_on_ready(JNIEnv* env, wipecast_lookup* lookup, jlong tag) {
    check(env, wipecast_lookup_on_ready(lookup, tag));
}

jlongArray lookup_wanted(JNIEnv* env, wipecast_lookup* lookup) {
    const wipecast_wanted* wanted = nullptr;
    std::size_t count = 0;
    std::vector<std::uint64_t> numbers{result_of<wipecast_load>(env, wipecast_lookup_wanted, lookup, &wanted, &count)};
    for (const wipecast_wanted& one : std::span(wanted, count)) {
        for (const std::uint64_t number : {one.index, one.load, one.cached}) numbers.push_back(number);
    }
    return to_java(env, numbers);
}

void lookup_put(JNIEnv* env, wipecast_lookup* lookup, jint index, jlong value, bool differs) {
    check(env, wipecast_lookup_put(lookup, index, value, differs ? 1 : 0));
}

void lookup_complete(JNIEnv* env, wipecast_lookup* lookup) { check(env, wipecast_lookup_complete(lookup)); }

void lookup_fail(JNIEnv* env, wipecast_lookup* lookup, jlong error) { check(env, wipecast_lookup_fail(lookup, error)); }

jlongArray lookup_result(JNIEnv* env, wipecast_lookup* lookup, jint count) {
    std::vector<wipecast_entry> entries(count);
    std::vector<std::uint64_t> numbers{result_of<wipecast_value>(env, wipecast_lookup_result, lookup, entries.data())};
    for (const wipecast_entry& entry : entries) {
        for (const std::uint64_t number : {entry.value, entry.slot, entry.generation}) numbers.push_back(number);
    }
    return to_java(env, numbers);
}

void lookup_free(JNIEnv* /*env*/, wipecast_lookup* lookup) { wipecast_lookup_free(lookup); }

void bind_methods(JNIEnv* env, jclass native) {
    Method<options_new>::bind(env, native, "optionsNew");
    Method<options_set_text>::bind(env, native, "optionsSetText");
    Method<options_set_number>::bind(env, native, "optionsSetNumber");
    Method<options_free>::bind(env, native, "optionsFree");
    Method<node_new>::bind(env, native, "nodeNew");
    Method<node_free>::bind(env, native, "nodeFree");
    Method<node_name>::bind(env, native, "nodeName");
    Method<node_begin_close>::bind(env, native, "nodeBeginClose");
    Method<node_fresh>::bind(env, native, "nodeFresh");
    Method<node_on_fresh>::bind(env, native, "nodeOnFresh");
    Method<node_announce>::bind(env, native, "nodeAnnounce");
    Method<node_announce_reset>::bind(env, native, "nodeAnnounceReset");
    Method<node_sync>::bind(env, native, "nodeSync");
    Method<node_end_call>::bind(env, native, "nodeEndCall");
    Method<node_notify>::bind(env, native, "nodeNotify");
    Method<node_take_notice>::bind(env, native, "nodeTakeNotice");
    Method<node_take_freed>::bind(env, native, "nodeTakeFreed");
    Method<ticket_wait_accepted>::bind(env, native, "ticketWaitAccepted");
    Method<ticket_on_done>::bind(env, native, "ticketOnDone");
    Method<ticket_free>::bind(env, native, "ticketFree");
    Method<listener_new>::bind(env, native, "listenerNew");
    Method<listener_register>::bind(env, native, "listenerRegister");
    Method<listener_unregister>::bind(env, native, "listenerUnregister");
    Method<listener_fresh>::bind(env, native, "listenerFresh");
    Method<listener_free>::bind(env, native, "listenerFree");
    Method<cache_new>::bind(env, native, "cacheNew");
    Method<cache_close>::bind(env, native, "cacheClose");
    Method<cache_free>::bind(env, native, "cacheFree");
    Method<cache_fresh>::bind(env, native, "cacheFresh");
    Method<cache_verify>::bind(env, native, "cacheVerify");
    Method<cache_stats>::bind(env, native, "cacheStats");
    Method<cache_hit>::bind(env, native, "cacheHit");
    Method<cache_holds>::bind(env, native, "cacheHolds");
    Method<cache_peek>::bind(env, native, "cachePeek");
    Method<cache_lookup>::bind(env, native, "cacheLookup");
    Method<cache_lookup_many>::bind(env, native, "cacheLookupMany");
    Method<load_depends_on>::bind(env, native, "loadDependsOn");
    Method<load_dont_store>::bind(env, native, "loadDontStore");
    Method<load_bytes>::bind(env, native, "loadBytes");
    Method<lookup_step>::bind(env, native, "lookupStep");
    Method<lookup_on_ready>::bind(env, native, "lookupOnReady");
    Method<lookup_wanted>::bind(env, native, "lookupWanted");
    Method<lookup_put>::bind(env, native, "lookupPut");
    Method<lookup_complete>::bind(env, native, "lookupComplete");
    Method<lookup_fail>::bind(env, native, "lookupFail");
    Method<lookup_result>::bind(env, native, "lookupResult");
    Method<lookup_free>::bind(env, native, "lookupFree");
}

}  // namespace
}  // namespace wipecast::java

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
    JNIEnv* env = nullptr;
    if (vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK) return JNI_ERR;
    jclass native = env->FindClass("org/wipecast/Native");
    if (native == nullptr) return JNI_ERR;
    try {
        wipecast::java::find_types(env, native);
        wipecast::java::bind_methods(env, native);
    } catch (...) {
        return JNI_ERR;
    }
    return JNI_VERSION_10;
}
