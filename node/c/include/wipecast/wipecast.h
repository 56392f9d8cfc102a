/* Wipecast's C interface, on which the packages for Python, Java and Node.js stand. docs/c.md is the guide.
 *
 * No thread of the library calls your code. What happens in the background waits in the node's queue as a notice.
 * Your values stay yours: a cache holds a number for each, and gives that back when it has no more use for it.
 *
 * Errors: a function that returns a wipecast_code has done nothing unless that is WIPECAST_OK.
 * Threads: every function is safe from any thread, but options and a lookup are for one thread at a time, and nothing
 * may be freed while another call uses it. Only a function that says so waits. Each `free` takes null.
 * Forks: in a child, an inherited node acts as a closed one that has no queue. Make a new one there.
 * Exit: `exit`, or a return from `main`, closes the nodes that are still open, which sends what was announced. */
#ifndef WIPECAST_WIPECAST_H
#define WIPECAST_WIPECAST_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Grows when something is added. Nothing is changed or removed within one SONAME. */
#define WIPECAST_ABI_VERSION 1
uint32_t wipecast_abi_version(void);
/** The release, such as "0.1.0". */
const char* wipecast_version(void);

/** UTF-8. The library copies what it is given, and ends what it gives with a NUL that `size` does not count. */
typedef struct wipecast_text {
    const char* data;
    size_t size;
} wipecast_text;

/* ---- Errors ---- */

/** The number of a wipecast::Code. <wipecast/code.hpp> says what each means; these are the ones that calls return. */
typedef int32_t wipecast_code;
enum {
    WIPECAST_OK = 0,
    WIPECAST_INVALID_INPUT = 1,
    WIPECAST_OVER_LIMIT = 2,
    WIPECAST_USAGE = 3,
    WIPECAST_NOT_FOUND = 4,
    WIPECAST_UNAVAILABLE = 13, /**< Out of memory, descriptors or threads. */
    WIPECAST_TIMED_OUT = 14,
    WIPECAST_CLOSED = 16,
    WIPECAST_LISTENER_FAILED = 21,
    WIPECAST_INTERNAL = 29
};
/** Such as "no_answer". */
const char* wipecast_code_name(wipecast_code code);
/** One line on why this thread's last failed call failed. Valid until its next failure. */
wipecast_text wipecast_last_error(void);

/* ---- Options ---- */

/** Named settings for a node or a cache, whose `new` refuses a name or a value that it cannot take.
 *
 * A node's texts: broker, name, events, secret_key, broker_key, secret_key_file, broker_key_file.
 * A node's numbers: observer and durable (0 or 1), collapse_after, outbox_events, outbox_bytes, inbox_bytes,
 * drain_timeout_ms.
 * A cache's text: depends_on, once for each entity.
 * A cache's numbers: max_entries, max_bytes, max_loads, ttl_ms, ttl_jitter, replica_lag_ms, max_stale_ms.
 * They mean what they do in wipecast::Options and wipecast::CacheOptions. */
typedef struct wipecast_options wipecast_options;
wipecast_code wipecast_options_new(wipecast_options** options);
wipecast_code wipecast_options_set_text(wipecast_options* options, const char* name, wipecast_text value);
wipecast_code wipecast_options_set_number(wipecast_options* options, const char* name, double value);
void wipecast_options_free(wipecast_options* options);

/* ---- Nodes ---- */

typedef struct wipecast_node wipecast_node;
/** Any number of yours, which comes back in the notice that ends a request. */
typedef uint64_t wipecast_tag;

/** It connects in the background, so an absent broker is no error. `options` may be null. */
wipecast_code wipecast_node_new(const wipecast_options* options, wipecast_node** node);
/** Its caches and listeners keep the node alive. The last of them to be freed closes it, and so may wait. */
void wipecast_node_free(wipecast_node* node);
wipecast_text wipecast_node_name(const wipecast_node* node);

/** Ends delivery, waits up to `timeout_ms` (if negative, drain_timeout_ms) for the outbox, and leaves the cluster.
 * A listener's call that is under way counts as failed. `unsent` may be null. A WIPECAST_NOTICE_CLOSED follows the
 * last receipt. Afterwards every read goes to its loader, and new receipts say closed. */
wipecast_code wipecast_node_close(wipecast_node* node, int64_t timeout_ms, uint64_t* unsent);
/** The same, but it returns at once. */
wipecast_code wipecast_node_begin_close(wipecast_node* node, int64_t timeout_ms);

/** 1 if the node subscribes to `entity` and is fresh for it. */
int wipecast_node_fresh(const wipecast_node* node, wipecast_text entity);
/** Waits until the node has reached a broker and is fresh for all that it subscribes to; or else returns
 * WIPECAST_TIMED_OUT or WIPECAST_CLOSED. Here and below, a negative timeout never ends. */
wipecast_code wipecast_node_wait_fresh(wipecast_node* node, int64_t timeout_ms);
/** The same, but it returns at once, and a WIPECAST_NOTICE_DONE brings the code. */
wipecast_code wipecast_node_on_fresh(wipecast_node* node, int64_t timeout_ms, wipecast_tag tag);

/* ---- Announcements and receipts ---- */

typedef int32_t wipecast_action;
enum { WIPECAST_CREATE = 0, WIPECAST_UPDATE = 1, WIPECAST_DROP = 2 };

enum { WIPECAST_STRAGGLER_RESET = 0, WIPECAST_STRAGGLER_FENCED = 1 };
/* The library allocates these two and the notices, and a later version may add fields at their ends. */
typedef struct wipecast_straggler {
    wipecast_text node;
    uint64_t node_id;
    int32_t outcome;
    wipecast_text reason;
    int32_t absent; /**< 1 if it is durable and has not finished, so the cache behind it may be stale. */
} wipecast_straggler;

enum {
    WIPECAST_RECEIPT_QUEUED = 0,
    WIPECAST_RECEIPT_ACCEPTED = 1,
    WIPECAST_RECEIPT_SETTLED = 2, /**< This and the next two are final. */
    WIPECAST_RECEIPT_REFUSED = 3,
    WIPECAST_RECEIPT_CLOSED = 4
};
/** As wipecast::Receipt. */
typedef struct wipecast_receipt {
    int32_t state;
    int32_t accepted;
    int32_t detailed;
    wipecast_code code;
    wipecast_text reason;
    uint64_t applied;
    size_t straggler_count;
    const wipecast_straggler* const* stragglers;
} wipecast_receipt;
void wipecast_receipt_free(const wipecast_receipt* receipt);

/** Follows one announcement. It may outlive its node, and freeing it cancels nothing. */
typedef struct wipecast_ticket wipecast_ticket;
/* Write to your database first. This node's caches have dropped the key on return. `ticket` may be null. */
wipecast_code wipecast_node_announce(wipecast_node* node, wipecast_text entity, wipecast_action action,
                                     wipecast_text key, wipecast_ticket** ticket);
wipecast_code wipecast_node_announce_reset(wipecast_node* node, wipecast_text entity, wipecast_ticket** ticket);
/** After a commit to guarded entities: once the receipt has settled, no cache returns an older value. */
wipecast_code wipecast_node_sync(wipecast_node* node, const wipecast_text* entities, size_t count,
                                 wipecast_ticket** ticket);

/** Waits until the receipt is final, or `timeout_ms` has passed, and gives it as it then stands. Never wait for a
 * receipt while you hold a listener's call: the receipt may be waiting for that. */
wipecast_code wipecast_ticket_wait(const wipecast_ticket* ticket, int64_t timeout_ms, const wipecast_receipt** receipt);
/** The same, but only until the broker has accepted the event. */
wipecast_code wipecast_ticket_wait_accepted(const wipecast_ticket* ticket, int64_t timeout_ms,
                                            const wipecast_receipt** receipt);
/** Asks for a WIPECAST_NOTICE_RECEIPT with the final receipt. It comes even if the ticket is freed. */
wipecast_code wipecast_ticket_on_done(const wipecast_ticket* ticket, wipecast_tag tag);
void wipecast_ticket_free(wipecast_ticket* ticket);

/* ---- Listeners ---- */

/** Each event for a listener is a *call*: a notice that you answer with wipecast_node_end_call. The event counts as
 * applied only then, and the node makes one call at a time. A failed call is repeated, and at last becomes a reset. */
typedef struct wipecast_listener wipecast_listener;
enum {
    WIPECAST_LISTEN_ON = 0,     /**< As Broadcaster::on: one entity, to which the built-in ones are resets. */
    WIPECAST_LISTEN_WATCH = 1,  /**< As Broadcaster::watch: some entities or, with none, all; and the built-in ones. */
    WIPECAST_LISTEN_NORMAL = 2, /**< As Broadcaster::register_listener: an event of "all" unregisters it. */
    WIPECAST_LISTEN_STATIC = 3  /**< As Broadcaster::register_static_listener. */
};
/** Its calls carry `tag`. It hears nothing until it is registered. */
wipecast_code wipecast_listener_new(wipecast_node* node, wipecast_tag tag, wipecast_listener** listener);
/** With `wait`, it waits for the broker, a lease at most, and every event accepted afterwards is delivered. Without,
 * the listener gets a reset once the broker has confirmed it. Calls may come before this returns.
 * `registered`, which may be null, is set to 0 if it was registered already, or the node is closed.
 * A NORMAL listener misses nothing if it registers again before it ends the call for "all". */
wipecast_code wipecast_listener_register(wipecast_listener* listener, int32_t kind, const wipecast_text* entities,
                                         size_t count, int wait, int* registered);
/** Ends its call, if one is under way, and makes no more; end any that you still take. 1 if it was registered. */
int wipecast_listener_unregister(wipecast_listener* listener);
/** 1 if it is registered and the node is fresh for each of its entities. */
int wipecast_listener_fresh(const wipecast_listener* listener);
/** Unregisters it too. */
void wipecast_listener_free(wipecast_listener* listener);

/** `failure` is null if the listener has applied the event, and otherwise says why not. A call that has ended is
 * ignored. */
void wipecast_node_end_call(wipecast_node* node, uint64_t call, const wipecast_text* failure);
/** Delivers an event to this node alone, as Broadcaster::notify. It returns at once, and a WIPECAST_NOTICE_DONE follows
 * the last call, with WIPECAST_LISTENER_FAILED if one failed. From inside a listener pass its call as `inside`, and
 * else 0; the new calls then come at once, and you must go on taking notices until that WIPECAST_NOTICE_DONE. */
wipecast_code wipecast_node_notify(wipecast_node* node, wipecast_text entity, wipecast_action action, wipecast_text key,
                                   int with_static, uint64_t inside, wipecast_tag tag);

/* ---- The queue ---- */

enum {
    WIPECAST_NOTICE_READY = 1,      /**< tag: take the lookup's next step. */
    WIPECAST_NOTICE_RECEIPT = 2,    /**< tag, receipt. */
    WIPECAST_NOTICE_DONE = 3,       /**< tag, code, message. */
    WIPECAST_NOTICE_EVENT = 4,      /**< A call: tag, call, entity, action, key, origin, own, number (its sequence). A
                                     *   NORMAL or STATIC listener gets a built-in entity's with only entity and key. */
    WIPECAST_NOTICE_RESET = 5,      /**< A call: tag, call, entity, message (the reason). */
    WIPECAST_NOTICE_FREED = 6,      /**< Call wipecast_node_take_freed until it gives nothing. */
    WIPECAST_NOTICE_DIAGNOSTIC = 7, /**< level (0 info, 1 warning, 2 error), code, message. */
    WIPECAST_NOTICE_FRESHNESS = 8,  /**< number (1 if fresh for everything), message (why not). */
    WIPECAST_NOTICE_FAILURE = 9,    /**< One of our events was not delivered: origin (the node that failed; empty if the
                                     *   broker refused it), entity, key, number (attempts), message. */
    WIPECAST_NOTICE_CLOSED = 10     /**< number (how many announcements were not sent). It comes once. */
};
/** Fields that its kind does not name are zero or empty. Skip a kind that you do not know. */
typedef struct wipecast_notice {
    int32_t kind;
    wipecast_code code;
    wipecast_tag tag;
    uint64_t call;
    uint64_t number;
    wipecast_action action;
    int32_t own;
    int32_t level;
    wipecast_text entity;
    wipecast_text key;
    wipecast_text origin;
    wipecast_text message;
    const wipecast_receipt* receipt; /**< It is freed with the notice. */
} wipecast_notice;

/** Polls as readable when there is a notice; then take notices until there is none. Do not read or close it. */
int wipecast_node_descriptor(const wipecast_node* node);
/** The oldest notice, for which it waits up to `timeout_ms` or a signal; or null. Of diagnostics, freshness and
 * failures, only the latest 4,096 are kept. The queue still works after the node has closed. */
const wipecast_notice* wipecast_node_take_notice(wipecast_node* node, int64_t timeout_ms);
void wipecast_notice_free(const wipecast_notice* notice);

/** Your number for a value or an error, such as its address or its place in a table. 0 is none. */
typedef uint64_t wipecast_value;
/** Gives back up to `capacity` values that no cache or lookup holds any more, each once, and says how many. It is
 * cheap, so call it after each load too: a WIPECAST_NOTICE_FREED comes up to 50 ms late. */
size_t wipecast_node_take_freed(wipecast_node* node, wipecast_value* values, size_t capacity);

/* ---- Caches ---- */

typedef struct wipecast_cache wipecast_cache;
/** With `wait`, it waits for the broker, a lease at most. Until the cache is fresh, reads go to their loaders. */
wipecast_code wipecast_cache_new(wipecast_node* node, wipecast_text entity, const wipecast_options* options, int wait,
                                 wipecast_cache** cache);
/** Unsubscribes and drops the values. It can still be used, and stores nothing. */
void wipecast_cache_close(wipecast_cache* cache);
/** Closes it too. Its lookups may outlive it. */
void wipecast_cache_free(wipecast_cache* cache);
int wipecast_cache_fresh(const wipecast_cache* cache);
/** Has this share of the hits, from 0 to 1, loaded and compared: see `wipecast_wanted::cached`. */
wipecast_code wipecast_cache_verify(wipecast_cache* cache, double share);

enum {
    WIPECAST_STAT_HITS,
    WIPECAST_STAT_MISSES,
    WIPECAST_STAT_BYPASSES,
    WIPECAST_STAT_EVICTIONS,
    WIPECAST_STAT_ENTRIES,
    WIPECAST_STAT_BYTES,
    WIPECAST_STAT_VERIFIED,
    WIPECAST_STAT_UNANNOUNCED,
    WIPECAST_STAT_COUNT
};
/** Fills the first `count` of `stats`, which are those of wipecast::CacheStats. */
void wipecast_cache_stats(const wipecast_cache* cache, uint64_t* stats, size_t count);

/** What a read found. Keep it by key, unless `generation` is 0, until `value` is freed: it makes the next read quick.
 * Slot and generation are below 2^53. They name no other entry, of any cache, in this process or a fork of it. */
typedef struct wipecast_entry {
    wipecast_value value;
    uint64_t slot;
    uint64_t generation;
} wipecast_entry;
/** The whole of a hit: 1 if the entry that you kept may be served now. If not, or if the read is nested in a load, use
 * a lookup, which may yet find the same value in another slot. */
int wipecast_cache_hit(wipecast_cache* cache, uint64_t slot, uint64_t generation);
/** The same, but it is neither counted nor verified. If it gives 0, use wipecast_cache_peek. */
int wipecast_cache_holds(wipecast_cache* cache, uint64_t slot, uint64_t generation);

/** Names a load, from WIPECAST_STEP_LOAD until it ends; afterwards, and as 0, it names none and is ignored. */
typedef uint64_t wipecast_load;
/** Any event for this pair evicts the entry. `entity` is the cache's own, a built-in one, or one of its depends_on.
 * After an error the value is not cached. */
wipecast_code wipecast_load_depends_on(wipecast_load load, wipecast_text entity, wipecast_text key);
/** The value goes to the callers and is not cached; nor is that of a load which this one is nested in. */
void wipecast_load_dont_store(wipecast_load load);
/** How much memory the value holds, for max_bytes. */
void wipecast_load_bytes(wipecast_load load, uint64_t count);

/** The entry, or zeros. `parent` is the load that this read is nested in, which comes to depend on what was read. If
 * its cache is of another node, or does not hear all that this one does, its value is not stored. */
wipecast_code wipecast_cache_peek(wipecast_cache* cache, wipecast_text key, wipecast_load parent,
                                  wipecast_entry* entry);

/* ---- Lookups ---- */

/** One read, taken a step at a time. The values that it gives are not freed while it lives. */
typedef struct wipecast_lookup wipecast_lookup;
enum {
    WIPECAST_LOOKUP_ASYNC = 0,    /**< Its load runs on an event loop. It may wait for any other's load. */
    WIPECAST_LOOKUP_BLOCKING = 1, /**< It holds up a thread, and so never waits for an ASYNC lookup. */
    WIPECAST_LOOKUP_IMPATIENT = 2 /**< It never waits. For a read inside a listener. */
};
wipecast_code wipecast_cache_lookup(wipecast_cache* cache, wipecast_text key, int32_t manner, wipecast_load parent,
                                    wipecast_lookup** lookup);
/** The same for keys that one query loads. They may repeat. */
wipecast_code wipecast_cache_lookup_many(wipecast_cache* cache, const wipecast_text* keys, size_t count, int32_t manner,
                                         wipecast_load parent, wipecast_lookup** lookup);
/** At WIPECAST_STEP_LOAD this abandons the load, and a lookup that waits for it loads in its place. */
void wipecast_lookup_free(wipecast_lookup* lookup);

enum {
    WIPECAST_STEP_DONE = 0, /**< Take the error, or else the entries. */
    WIPECAST_STEP_LOAD = 1, /**< Read the database, now and not before; put, and complete or fail; ask again. */
    WIPECAST_STEP_WAIT = 2  /**< Another lookup loads it, or max_loads are under way. Wait, and ask again. */
};
wipecast_code wipecast_lookup_step(wipecast_lookup* lookup, int32_t* step);

/** Waits until it is time for the next step, and is then 1; or 0 after `timeout_ms`. */
int wipecast_lookup_wait(wipecast_lookup* lookup, int64_t timeout_ms);
/** Asks for a WIPECAST_NOTICE_READY when it is time for the next step. That may come after the lookup is freed. */
wipecast_code wipecast_lookup_on_ready(wipecast_lookup* lookup, wipecast_tag tag);

/** A key that is to be loaded. */
typedef struct wipecast_wanted {
    size_t index;          /**< Where it first stands among the lookup's keys. */
    wipecast_load load;    /**< This key's own. */
    wipecast_value cached; /**< If it is a hit that is being verified, the value to compare yours with. */
} wipecast_wanted;
/** At WIPECAST_STEP_LOAD: the keys to load, valid until the load ends. What is said of `load`, or nested in it, counts
 * for each of them. Each of the three results may be null. */
wipecast_code wipecast_lookup_wanted(wipecast_lookup* lookup, const wipecast_wanted** wanted, size_t* count,
                                     wipecast_load* load);
/** Gives the value of the key at `index`, which is a `wipecast_wanted::index`. A key with none is absent, and is not
 * cached. `differs` says that it is not equal to `cached`. Unless this fails, the value comes back as freed. */
wipecast_code wipecast_lookup_put(wipecast_lookup* lookup, size_t index, wipecast_value value, int differs);
wipecast_code wipecast_lookup_complete(wipecast_lookup* lookup);
/** Nothing is cached, and the lookups that share the load get `error`, which comes back as freed like a value. */
wipecast_code wipecast_lookup_fail(wipecast_lookup* lookup, wipecast_value error);

/** At WIPECAST_STEP_DONE: sets `error` to what a load failed with, or else to 0 and fills an entry for each key. */
wipecast_code wipecast_lookup_result(wipecast_lookup* lookup, wipecast_entry* entries, wipecast_value* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
