#include "tests/simulation/readers.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace wipecast::sim {
namespace {

using Manner = LookupCore::Manner;

KeyId key_id_of(std::string_view key) { return std::ranges::find(key_names, key) - key_names.begin(); }

std::string rows_named(EntityId entity, const std::vector<std::string>& keys) {
    std::string text = name_of(entity) + '/';
    for (const std::string& key : keys) text += key;
    return text;
}

void run_callbacks_of(Aftermath& aftermath) {
    for (const Step& callback : aftermath.callbacks) callback();
}

}  // namespace

Readers::Readers(Stage& stage, Process& process, PerEntity<std::unique_ptr<Cache>>& caches, const Rows& announced_here)
    : stage_(&stage),
      random_(&stage.world.random()),
      process_(&process),
      caches_(&caches),
      announced_here_(&announced_here),
      forgets_(random_->percent(15)) {}

bool Readers::busy() const {
    return std::ranges::any_of(under_way_, [](const GetPtr& get) { return get->forgotten_at == never; });
}

void Readers::read(EntityId entity, KeyId key) {
    Request request{.entity = entity, .keys = {key}, .is_batch = random_->percent(25)};
    while (request.is_batch && random_->percent(70)) request.keys.push_back(random_->below(key_count));
    if (random_->percent(50)) request.manner = random_->percent(10) ? Manner::impatient : Manner::blocking;
    start(std::move(request));
}

void Readers::read_at_once(EntityId entity, KeyId key) {
    start({.entity = entity, .keys = {key}, .manner = Manner::impatient, .at_once = true});
}

void Readers::start(Request request) {
    const auto get =
        std::make_shared<Get>(*(*caches_)[request.entity], request.manner, std::move(request.parent), ++draws_);
    get->entity = request.entity;
    get->is_batch = request.is_batch;
    get->at_once = request.at_once;
    get->asked_at = process_->now();
    get->then = std::move(request.then);
    for (const KeyId key : request.keys) {
        get->keys.emplace_back(key_names[key]);
        get->floors.emplace_back(get->entity, key, stage_->database.settled, *announced_here_);
    }
    under_way_.push_back(get);
    process_->log([&] { return "asks for " + rows_named(get->entity, get->keys); });
    const Instant now = process_->now();
    get->is_batch ? get->lookup.start(get->keys, now) : get->lookup.start(get->keys.front(), now);
    if (!get->cache->core.fresh(now)) stage_->world.saw(Seen::bypasses);
    if (get->manner == Manner::async && random_->percent(5)) {
        after(get, load_delay(), [this](const GetPtr& late) { abandon(late); });
    }
    // A thread may lose its processor between its look and its first step.
    if (!get->at_once && random_->percent(10)) {
        after(get, load_delay(), [this](const GetPtr& late) { step(late); });
        return;
    }
    if (get->lookup.step(now) == wipecast::Step::done) stage_->world.saw(Seen::hits);
    step(get);
}

void Readers::after(const GetPtr& get, Duration delay, std::function<void(const GetPtr&)> then) {
    if (get->at_once) {
        then(get);
        return;
    }
    process_->after(delay, [weak = std::weak_ptr(get), then = std::move(then)] {
        if (const GetPtr still = weak.lock()) then(still);
    });
}

void Readers::step(const GetPtr& get) {
    switch (get->lookup.step(process_->now())) {
        case wipecast::Step::done: give(get); break;
        case wipecast::Step::load: load(get); break;
        case wipecast::Step::wait: wait(get); break;
    }
}

void Readers::wait(const GetPtr& get) {
    check_wait(*get);
    stage_->world.saw(get->lookup.runner() ? Seen::waits_for_room : Seen::shared_loads);
    Aftermath ready;
    ready.callbacks.emplace_back([this, weak = std::weak_ptr(get)] {
        if (const GetPtr woken = weak.lock()) after(woken, load_delay() / 64, [this](const GetPtr& due) { step(due); });
    });
    get->lookup.keep_until_ready(ready.callbacks);
    run_callbacks_of(ready);
    if (forgets_ && get->manner == Manner::async) {
        after(get, stage_->mix.broker.lease / 4, [this](const GetPtr& late) { abandon(late); });
    }
}

void Readers::check_wait(const Get& get) const {
    const CacheOptions& options = get.cache->options;
    const auto may_be_awaited = [&](const GetPtr& other) {
        if (other.get() == &get || other->entity != get.entity) return false;
        if (get.manner == Manner::blocking && other->manner == Manner::async) return false;
        if (other->forgotten_at == never || options.max_loads != 0 || options.ttl == 0ms) return true;
        return get.asked_at - other->forgotten_at < options.ttl;
    };
    if (get.manner != Manner::impatient && std::ranges::any_of(under_way_, may_be_awaited)) return;
    throw Violation(promise::liveness, process_->name() + " waits for " + rows_named(get.entity, get.keys) +
                                           " behind a load that it must not");
}

void Readers::load(const GetPtr& get) {
    process_->log([&] {
        return "begins to load " + rows_named(get->entity, get->is_batch ? get->lookup.batch_keys() : get->keys);
    });
    stage_->world.saw(get->is_batch ? Seen::batch_loads : Seen::misses);
    get->loading = true;
    const auto holds_a_place = [&](const GetPtr& other) {
        return other->loading && other->entity == get->entity && other->manner == get->manner && !other->nested;
    };
    const std::size_t limit = get->cache->options.max_loads;
    if (limit != 0 && get->manner != Manner::impatient &&
        std::cmp_greater(std::ranges::count_if(under_way_, holds_a_place), limit)) {
        throw Violation(promise::bounded,
                        process_->name() + " runs more loads of " + name_of(get->entity) + " than max_loads");
    }
    if (forgets_ && get->manner == Manner::async && !get->nested && random_->percent(10)) {
        stage_->world.saw(Seen::forgotten_lookups);
        get->forgotten_at = process_->now();
        return;
    }
    after(get, get->at_once ? Duration() : load_delay() / 8, [this](const GetPtr& due) { query(due); });
}

Value Readers::read_row(Cache& cache, EntityId entity, KeyId key) {
    const Instant now = process_->now();
    Value value{.row = stage_->database.rows.at(entity, key),
                .bytes = 1 + random_->below(largest_value) / random_->one_of({1, 4})};
    if (cache.options.ttl != 0ms) value.expires = now + cache.options.ttl;
    if (cache.options.replica_lag == 0ms) return value;
    if (now - cache.replica_renewed >= cache.options.replica_lag) {
        cache.replica = stage_->database.rows;
        cache.replica_renewed = now;
    }
    if (cache.replica.at(entity, key) < value.row) stage_->world.saw(Seen::trailing_replicas);
    value.row = cache.replica.at(entity, key);
    value.from_replica = true;
    return value;
}

void Readers::query(const GetPtr& get) {
    Values values;
    for (const std::string& key : get->is_batch ? get->lookup.batch_keys() : get->keys) {
        // To a cache that verifies, a row that is left out has been deleted.
        if (get->is_batch && !get->cache->core.verifier().is_on() && random_->percent(5)) continue;
        Value& value = values.emplace_back(key_id_of(key), read_row(*get->cache, get->entity, key_id_of(key))).second;
        Load& load = get->is_batch ? get->lookup.part_of_batch(key) : *get->lookup.runner();
        load.bytes(value.bytes);
        value.uncommitted = random_->percent(3);
        if (value.uncommitted) load.dont_store();
    }
    if (get->entity == page && !values.empty()) {
        add_users(get, std::move(values));
    } else {
        complete(get, values, random_->percent(3));
    }
}

void Readers::add_users(const GetPtr& get, Values pages) {
    Request users{.entity = user, .is_batch = get->is_batch, .manner = get->manner, .at_once = get->at_once};
    for (const auto& [key, value] : pages) users.keys.push_back(user_shown_on(key));
    const bool hears_users = !get->cache->options.depends_on.empty();
    if (!hears_users) stage_->world.saw(Seen::unheard_nestings);
    if (!hears_users && !(*caches_)[user]) {
        complete(get, {}, true);
        return;
    }
    if (hears_users && (!(*caches_)[user] || random_->percent(10))) {
        for (auto& [key, value] : pages) {
            value.shown_user = read_row(*get->cache, user, user_shown_on(key)).row;
            get->lookup.runner()->depends_on(entity_names[user], key_names[user_shown_on(key)]);
        }
        complete(get, pages, false);
        return;
    }
    stage_->world.saw(Seen::nested_loads);
    users.parent = get->lookup.runner();
    users.then = [this, weak = std::weak_ptr(get), pages](const std::vector<CachedValue>& found) {
        const GetPtr outer = weak.lock();
        if (!outer) return;
        Values whole;
        for (std::size_t index = 0; index < found.size(); ++index) {
            if (!found[index]) {
                if (outer->cache->core.verifier().is_on()) outer->lookup.runner()->dont_store();
                continue;
            }
            whole.push_back(pages[index]);
            whole.back().second.show(*static_cast<const Value*>(found[index].get()));
        }
        complete(outer, whole, found.empty());
    };
    start(std::move(users));
}

void Readers::complete(const GetPtr& get, const Values& values, bool fails) {
    for (const auto& [key, value] : values) {
        Loading& loading = get->is_batch ? get->lookup.part_of_batch(key_names[key]) : *get->lookup.runner();
        loading.value = std::make_shared<const Value>(value);
        loading.omitted = false;
    }
    if (fails) stage_->world.saw(Seen::failed_loads);
    after(get, get->at_once ? Duration() : load_delay(), [this, fails](const GetPtr& due) {
        const std::shared_ptr<Loading> runner = due->lookup.runner();
        Aftermath aftermath;
        due->lookup.complete(fails ? std::make_exception_ptr(std::runtime_error("the database is down")) : nullptr,
                             process_->now(), aftermath);
        due->loading = false;
        if (runner->terms().overlapped) stage_->world.saw(Seen::overlapped_loads);
        run_callbacks_of(aftermath);
        step(due);
    });
}

void Readers::give(const GetPtr& get) {
    std::vector<CachedValue> values;
    try {
        values = get->is_batch ? get->lookup.values() : std::vector{get->lookup.outcome().value};
    } catch (const std::runtime_error&) {
        process_->log([&] { return "fails to read " + rows_named(get->entity, get->keys); });
    }
    for (std::size_t index = 0; index < values.size(); ++index) {
        const auto* value = static_cast<const Value*>(values[index].get());
        if (value == nullptr && get->is_batch) continue;
        if (value == nullptr) throw Violation(promise::reads, process_->name() + " got null from another's batch");
        process_->log([&] {
            return "reads " + rows_named(get->entity, {get->keys[index]}) + ": write " + std::to_string(value->row) +
                   (get->entity == page ? " with user " + std::to_string(value->shown_user) : "");
        });
        if (const Handle handle = get->lookup.read(index).handle; handle.generation != 0) {
            kept_[get->entity][key_id_of(get->keys[index])] = {handle, *value};
        }
        // What a replica gave may be old. It may only not be kept.
        if (!value->from_replica) get->floors[index].check(process_->name(), *value);
    }
    end(get, values);
}

void Readers::abandon(const GetPtr& get) {
    if (get->forgotten_at != never) return;
    process_->log([&] { return "gives up " + rows_named(get->entity, get->keys); });
    stage_->world.saw(get->loading ? Seen::abandoned_loads : Seen::abandoned_waits);
    end(get, {});
}

void Readers::give_up_forgotten(EntityId entity) {
    for (const GetPtr& get : std::list(under_way_)) {
        if (get->entity == entity) end(get, {});
    }
}

void Readers::end(const GetPtr& get, const std::vector<CachedValue>& values) {
    Aftermath aftermath;
    get->lookup.abandon(aftermath);
    under_way_.remove(get);
    run_callbacks_of(aftermath);
    if (get->then) get->then(values);
}

Duration Readers::load_delay() {
    const Duration delay = random_->skewed(stage_->healed ? 1ms : stage_->mix.load_time);
    slow_until_ = std::max(slow_until_, stage_->world.now() + delay);
    return delay;
}

}  // namespace wipecast::sim
