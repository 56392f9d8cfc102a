#include "tests/simulation/caches.hpp"

#include <utility>

namespace wipecast::sim {
namespace {

std::string row_name(EntityId entity, KeyId key) { return name_of(entity) + '/' + std::string(key_names[key]); }

}  // namespace

void Caches::open(EntityId entity, std::vector<std::shared_ptr<const FreshUntil>> freshness) {
    CacheOptions options;
    if (entity == page) options.depends_on = {name_of(user)};
    if (random_->percent(15)) options.max_entries = 2;
    if (random_->percent(15)) options.max_loads = 1;
    if (random_->percent(10)) options.ttl = 2 * stage_->mix.broker.lease;
    if (random_->percent(10)) options.replica_lag = stage_->mix.broker.lease / 4;
    caches_[entity] = std::make_unique<Cache>(entity, std::move(options));
    caches_[entity]->core.open(std::move(freshness), process_->now());
    group_.add(caches_[entity]->core);
}

void Caches::drop(EntityId entity) {
    if (has(entity)) group_.remove(caches_[entity]->core);
    caches_[entity].reset();
}

void Caches::on_announce(const Write& write, PackedEvent event) {
    CacheEntries dropped;
    group_.evict(entity_names[write.entity], event, process_->now(), dropped);
    announced_here_.raise(write);
}

void Caches::evict(const Job& job) {
    CacheEntries dropped;
    group_.evict(job, process_->now(), dropped);
}

void Caches::check_contents() {
    const Instant now = process_->now();
    for (EntityId entity = user; entity < entity_count; ++entity) {
        if (!has(entity)) continue;
        for (KeyId key = 0; key < key_count; ++key) {
            Caller caller{.key = key_names[key]};
            if (const CachedValue value = caches_[entity]->core.look(caller, now, false)) {
                ReadFloor(entity, key, stage_->database.settled, announced_here_)
                    .check(process_->name(), *static_cast<const Value*>(value.get()));
            }
        }
    }
}

void Caches::get(EntityId entity, KeyId key, Then then) {
    const auto get = std::make_shared<Get>(Get{.entity = entity,
                                               .key = key,
                                               .floor = {entity, key, stage_->database.settled, announced_here_},
                                               .then = std::move(then),
                                               .caller = {.key = key_names[key]}});
    ++reads_under_way_;
    if (const CachedValue value = caches_[entity]->core.look(get->caller, process_->now())) {
        stage_->world.saw(Seen::hits);
        give(*get, value, "a hit");
        return;
    }
    stage_->world.saw(get->caller.fresh ? Seen::misses : Seen::bypasses);
    process_->log([&] { return (get->caller.fresh ? "misses " : "is not fresh for ") + row_name(entity, key); });
    if (random_->percent(10)) {
        process_->after(load_delay(), [this, get] { plan(get); });
    } else {
        plan(get);
    }
}

void Caches::plan(const GetPtr& get) {
    Cache& cache = *caches_[get->entity];
    Plan plan = cache.core.plan(get->caller, process_->now());
    const bool must_not_wait = random_->percent(5);  // As inside a listener.
    if (plan.step == Plan::Step::hit) {
        give(*get, plan.value, "a late hit");
    } else if (plan.step == Plan::Step::load || must_not_wait) {
        load(get);
    } else {
        if (!plan.loading) stage_->world.saw(Seen::waits_for_room);
        get->awaited = std::move(plan.loading);
        cache.waiting.push_back(get);
    }
}

Duration Caches::load_delay() {
    const Duration delay = random_->skewed(stage_->healed ? 1ms : stage_->mix.load_time);
    slow_until_ = std::max(slow_until_, stage_->world.now() + delay);
    return delay;
}

void Caches::load(const GetPtr& get) {
    const std::shared_ptr<Loading> loading = caches_[get->entity]->core.begin(get->caller, process_->now());
    process_->log([&] { return "begins to load " + row_name(get->entity, get->key); });
    if (random_->percent(3)) loading->may_store = false;
    process_->after(load_delay() / 8, [this, get, loading] {
        const Value value{.row = stage_->database.rows.at(get->entity, get->key)};
        if (get->entity == page) {
            load_page(get, loading, value.row);
        } else {
            finish_later(get, loading, random_->percent(3) ? nullptr : &value);
        }
    });
}

void Caches::load_page(const GetPtr& get, const std::shared_ptr<Loading>& loading, Version row) {
    const KeyId shown = user_shown_on(get->key);
    const PairHash pair = caches_[page]->core.dependency(entity_names[user], key_names[shown]);
    const bool names_first = random_->percent(50);
    if (names_first) loading->named.push_back(pair);
    const auto then = [this, get, loading, row, pair, names_first](const Value* found) {
        if (!names_first) loading->named.push_back(pair);
        const Value value{.row = row, .shown_user = found != nullptr ? found->row : 0};
        finish_later(get, loading, found != nullptr ? &value : nullptr);
    };
    if (has(user)) {
        stage_->world.saw(Seen::nested_loads);
        this->get(user, shown, then);
    } else {
        const Value found{.row = stage_->database.rows.at(user, shown)};
        then(&found);
    }
}

void Caches::finish_later(const GetPtr& get, const std::shared_ptr<Loading>& loading, const Value* value) {
    if (value != nullptr) {
        loading->value = std::make_shared<const Value>(*value);
    } else {
        stage_->world.saw(Seen::failed_loads);
        loading->error = std::make_exception_ptr(std::runtime_error("the database is down"));
    }
    process_->after(load_delay(), [this, get, loading] {
        Cache& cache = *caches_[get->entity];
        CacheEntries dropped;
        cache.core.finish(*loading, process_->now(), dropped);
        if (loading->overlapped) stage_->world.saw(Seen::overlapped_loads);
        std::erase_if(cache.waiting, [&](const GetPtr& waiter) {
            if (waiter->awaited && waiter->awaited != loading) return false;
            process_->after(load_delay() / 64, [this, waiter] { wake(waiter); });
            return true;
        });
        give(*get, loading->value, loading->overlapped ? "its own load, overlapped" : "its own load");
    });
}

void Caches::wake(const GetPtr& get) {
    const std::shared_ptr<Loading> loading = std::exchange(get->awaited, nullptr);
    if (!loading || !CacheCore::may_take(get->caller, *loading)) {
        plan(get);
        return;
    }
    stage_->world.saw(Seen::shared_loads);
    give(*get, loading->value, "a shared load");
}

void Caches::give(const Get& get, const CachedValue& value, const char* how) {
    const auto* found = static_cast<const Value*>(value.get());
    process_->log([&] {
        std::string outcome = found == nullptr ? "an exception" : "write " + std::to_string(found->row);
        if (found != nullptr && get.entity == page) outcome += " with user " + std::to_string(found->shown_user);
        return "reads " + row_name(get.entity, get.key) + ": " + outcome + ", from " + how;
    });
    if (found != nullptr) get.floor.check(process_->name(), *found);
    --reads_under_way_;
    if (get.then) get.then(found);
}

}  // namespace wipecast::sim
