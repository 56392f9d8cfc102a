#include "tests/simulation/node.hpp"

#include <utility>

#include "lib/wire/codec.hpp"
#include "tests/simulation/describe.hpp"
#include "tests/simulation/promises/bounded.hpp"
#include "tests/simulation/promises/freshness.hpp"

namespace wipecast::sim {

Node::Node(Stage& stage, std::uint64_t id, Role role, std::string durable_name)
    : stage_(&stage),
      world_(&stage.world),
      role_(role),
      durable_name_(std::move(durable_name)),
      process_(stage.world, 'n' + std::to_string(id), stage.mix.drift),
      link_(&stage.network.add_link(sheltered(), [this] { on_input(); })),
      settings_{
          .identity = {.id = id,
                       .name = durable_name_.empty() ? process_.name() : durable_name_,
                       .observer = observer(),
                       .revision = world_->random().percent(stage.mix.first_revision_nodes) ? 0 : protocol_revision,
                       .durable = !durable_name_.empty()},
          .secret = id,
          .outbox = stage.mix.outbox,
          .inbox_bytes = sheltered() ? Mix().inbox_bytes : stage.mix.inbox_bytes,
          .collapse_after = id % 3 == 1 ? 0 : stage.mix.collapse_after},
      core_(settings_, effects_, process_.now()),
      caches_(stage, process_),
      evictor_(stage, process_, core_, caches_, [this] { flush(); }),
      dispatcher_(stage, process_, core_, listeners_, evictor_, role, settings_, [this] { flush(); }),
      tickets_(stage, process_.name(), settings_.secret) {
    if (world_->random().percent(stage.mix.one_port_nodes)) link_->close_events_port();
    process_.log([&] { return observer() ? "starts as an observer" : "starts as " + name(); });
    flush();
}

void Node::on(EntityId entity) { add(Registration::Kind::on, EntitySet().set(entity), entity); }

void Node::watch(EntitySet entities) { add(Registration::Kind::watch, entities); }

void Node::watch_every() { add(Registration::Kind::watch, {}); }

void Node::add_cache(EntityId entity) {
    const auto is_it = [&](const Registered& other) {
        return other.registration->kind == Registration::Kind::cache && other.own == entity;
    };
    if (std::ranges::any_of(registered_, is_it)) return;
    add(Registration::Kind::cache, EntitySet().set(entity).set(entity == page ? user : entity), entity);
}

void Node::add(Registration::Kind kind, EntitySet named, EntityId own) {
    if (!open()) return;
    const auto registration = std::make_shared<Registration>();
    registration->kind = kind;
    registration->every = named.none();
    for (EntityId entity = 0; entity < entity_count; ++entity) {
        if (named[entity]) registration->entities.push_back(name_of(entity));
    }
    std::ranges::sort(registration->entities);
    listeners_.add(registration, core_, process_.now());
    const EntitySet entities = registration->every ? every_entity : named | built_ins;
    const std::string name = process_.name() + '.' + std::to_string(registration->id);
    if (kind != Registration::Kind::cache) dispatcher_.add_listener(registration, name, entities);
    registered_.push_back({.registration = registration,
                           .entities = entities,
                           .own = own,
                           .began = process_.now(),
                           .waits = !world_->random().percent(stage_->mix.hasty_registrations)});
    world_->saw(Seen::registrations);
    process_.log([&] {
        std::string text = "registers " + name + (kind == Registration::Kind::cache ? " to cache" : "") +
                           (kind == Registration::Kind::on ? " on" : "") +
                           (kind == Registration::Kind::watch ? " to watch" : "");
        for (const std::string& entity : registration->entities) text += ' ' + entity;
        return registration->every ? text + " every entity" : text;
    });
    flush();
    look_at_barriers();
}

void Node::look_at_barriers() {
    for (Registered& waiter : registered_) {
        if (open() && !waiter.returned && passes_barrier(waiter)) on_registered(waiter);
    }
}

bool Node::passes_barrier(const Registered& waiter) {
    const Registration& registration = *waiter.registration;
    if (!waiter.waits) {
        world_->saw(Seen::hasty_registrations);
        core_.skip_barrier(registration.entities, registration.every);
        dispatcher_.on_late_registration();
        flush();
        return true;
    }
    const auto [state, limit] =
        core_.pass_barrier(registration.entities, registration.every, waiter.began, process_.now());
    if (state == Barrier::State::confirmed) return true;
    if (state == Barrier::State::waiting) {
        if (world_->now() >= barriers_due_at_ || process_.when(limit) < barriers_due_at_) {
            barriers_due_at_ = process_.when(limit);
            process_.after(barriers_due_at_ - world_->now(), [this] { look_at_barriers(); });
        }
        return false;
    }
    world_->saw(Seen::late_registrations);
    dispatcher_.on_late_registration();
    process_.log([] { return "gives up waiting for the broker's confirmation"; });
    flush();
    return true;
}

void Node::on_registered(Registered& registered) {
    const Registration& registration = *registered.registration;
    process_.log([&] { return "registering " + process_.name() + '.' + std::to_string(registration.id) + " returns"; });
    registered.returned = true;
    // What a durable node is owed does not depend on when its listeners came.
    if (!durable_name_.empty()) return;
    if (registration.kind != Registration::Kind::cache) {
        dispatcher_.hearings().at(registration.id).on_registered();
        return;
    }
    caches_.open(registered.own, core_.share_freshness(registration.entities));
}

void Node::unregister(std::size_t which) {
    if (!open() || which >= registered_.size()) return;
    const Registered leaving = registered_[which];
    const bool is_cache = leaving.registration->kind == Registration::Kind::cache;
    if (!leaving.returned || (is_cache && caches_.busy())) return;
    world_->saw(Seen::unregistrations);
    process_.log([&] { return "unregisters " + process_.name() + '.' + std::to_string(leaving.registration->id); });
    registered_.erase(registered_.begin() + static_cast<std::ptrdiff_t>(which));
    listeners_.remove(*leaving.registration, core_, process_.now());
    flush();
    if (!is_cache) return;
    evictor_.on_cache_removed();
    caches_.drop(leaving.own);
}

Claim Node::announce(const Write& write) {
    process_.log([&] {
        return "announces write " + std::to_string(write.version) + ": " + name_of(write.entity) +
               (write.reset ? " reset" : '/' + std::string(key_names[write.key]));
    });
    const auto action = static_cast<std::uint8_t>(write.version % reset_code);
    const PackedEvent event = write.reset ? PackedEvent{.code = reset_code} : PackedEvent{action, key_names[write.key]};
    caches_.on_announce(write, event);
    if (core_.closed()) return {};
    const auto [claim, must_advance] = core_.announce(entity_names[write.entity], event);
    claim.outcome->receipt_awaited = write.version % 4 != 0;
    tickets_.add(write, claim);
    check_outbox_size(process_.name(), tickets_.held(), settings_.outbox);
    if (must_advance) flush();
    return claim;
}

void Node::announce_forbidden(std::size_t count) {
    if (!open()) return;
    process_.log([&] { return "announces " + std::to_string(count) + " entities that its key forbids"; });
    for (std::size_t number = 0; number < count; ++number) {
        core_.announce(std::string(forbidden) + std::to_string(number), {.key = key_names[0]});
    }
    flush();
}

Claim Node::sync(EntitySet entities, ReceiptHandler on_done) {
    if (!open()) return {};
    std::vector<std::string> names;
    for (EntityId entity = 0; entity < entity_count; ++entity) {
        if (entities[entity]) names.push_back(name_of(entity));
    }
    Claim claim = core_.sync(std::move(names));
    claim.outcome->completions.push_back({std::move(on_done), {std::shared_ptr<void>(), claim.outcome.get()}});
    sync_outcomes_.push_back(claim.outcome);
    ++syncs_;
    flush();
    return claim;
}

void Node::use_core(const std::function<void(NodeCore&)>& use) {
    if (!open()) return;
    use(core_);
    flush();
}

void Node::read(EntityId entity, KeyId key) {
    if (caches_.has(entity)) caches_.get(entity, key);
}

void Node::close(Duration drain_timeout) {
    if (!open()) return;
    process_.log([] { return "begins to close"; });
    core_.begin_closing(process_.now() + drain_timeout);
    flush();
}

void Node::on_closed() {
    world_->saw(Seen::clean_closes);
    process_.log([] { return "closes"; });
    carry_out_effects();
    link_->close();
    stage_->ended.insert(secret());
    if (!tickets_.empty() || awaits_sync())
        throw Violation(promise::liveness, process_.name() + " closed with a ticket not final");
}

void Node::run_out_of_memory() {
    if (!open()) return;
    world_->saw(Seen::starts_over);
    process_.log([] { return "FAULT runs out of memory"; });
    core_.start_over();
    dispatcher_.on_late_registration();
    flush();
}

void Node::crash() {
    crashed_ = true;
    process_.crash();
    link_->close();
    stage_->ended.insert(secret());
}

void Node::on_input() {
    if (crashed_ || turn_due_) return;
    turn_due_ = true;
    // Frames that come meanwhile are read in the same turn.
    process_.after(world_->random().up_to(20us), [this] {
        turn_due_ = false;
        turn();
    });
}

void Node::turn() {
    if (core_.closed()) return;
    for (const std::string& frame : link_->control_frames()) {
        process_.log([&] { return "<- " + describe_broker_frame(frame); });
        core_.on_control_frame(frame, process_.now());
    }
    link_->control_frames().clear();
    for (const std::string& frame : link_->events_frames()) {
        process_.log([&] { return "<= " + describe_broker_frame(topic::payload(frame)); });
        core_.on_events_frame(frame, process_.now());
    }
    link_->events_frames().clear();
    if (std::exchange(link_up_, link_->up()) != link_->up()) {
        process_.log([&] { return link_up_ ? "is connected" : "is disconnected"; });
        core_.on_link(link_up_, process_.now());
    }
    flush();
}

void Node::flush() {
    if (core_.closed()) return;
    core_.close_if_due(dispatcher_.idle(), process_.now());
    if (core_.closed()) {
        on_closed();
        return;
    }
    caches_.survey(core_);
    core_.advance(process_.now());
    carry_out_effects();
    evictor_.wake();
    dispatcher_.wake();
    process_.set_alarm(core_.next_deadline(), [this] { turn(); });
}

void Node::carry_out_effects() {
    if (std::exchange(effects_.dial, false)) {
        link_->dial();
        link_up_ = false;
    }
    if (std::exchange(effects_.dial_events, false)) link_->dial_events();
    for (const TopicChange& change : std::exchange(effects_.topics, {})) link_->change(change);
    std::string frame;
    for (const NodeMessage& message : effects_.messages) {
        inspect(message);
        frame.clear();
        encode(message, frame);
        link_->send(frame);
    }
    effects_.messages.clear();
    for (const Diagnostic& diagnostic : std::exchange(effects_.diagnostics, {})) {
        process_.log([&] { return diagnostic.message; });
    }
    for (const Freshness& change : std::exchange(effects_.freshness, {})) {
        if (change.fresh) process_.log([] { return "is fresh"; });
    }
    effects_.failures.clear();
    effects_.reports.clear();
    for (const Completion& sync : std::exchange(effects_.completions, {})) {
        --syncs_;
        sync.callback(sync.outcome->receipt(0));
    }

    // Waiters look only when the core says so, as the real ones do.
    if (effects_.wake.accepted || effects_.wake.settled) tickets_.look();
    effects_.wake.accepted = effects_.wake.settled = false;
    const bool someone_waits = !std::ranges::all_of(registered_, &Registered::returned);
    if (std::exchange(effects_.wake.changed, false) && someone_waits) {
        process_.after(world_->random().skewed(stage_->mix.latency), [this] { look_at_barriers(); });
    }
}

void Node::inspect(const NodeMessage& message) {
    if (const auto* announce = std::get_if<Announce>(&message.body)) {
        tickets_.on_sent(*announce);
        check_pace_after_refusal(process_.name(), *announce, forbidden_chunks_);
        for (const Chunk& chunk : announce->chunks) {
            if (chunk.entity.starts_with(forbidden)) forbidden_chunks_.insert(chunk.id);
        }
    }
    const auto* ack = std::get_if<Ack>(&message.body);
    if (ack == nullptr) return;
    for (const EntityAck& item : ack->entities) {
        if (item.full) world_->saw(Seen::full_inboxes);
        if (item.missing_through > 0) world_->saw(Seen::gaps_reported);
    }
}

bool Node::ready() {
    if (!core_.subscriber().confirmed() || !std::ranges::all_of(registered_, &Registered::returned)) return false;
    return observer() || core_.freshness().all_fresh_until() > process_.now();
}

EntitySet Node::entities() const {
    EntitySet entities;
    for (const Registered& registered : registered_) entities |= registered.entities;
    return entities;
}

std::vector<const Hearing*> Node::hearings() {
    std::vector<const Hearing*> found;
    for (const Registered& registered : registered_) {
        const auto hearing = dispatcher_.hearings().find(registered.registration->id);
        if (hearing != dispatcher_.hearings().end()) found.push_back(&hearing->second);
    }
    return found;
}

Time Node::fresh_until(EntityId entity) { return process_.when(core_.freshness().fresh_until(entity_names[entity])); }

void Node::check() {
    const bool acted = std::exchange(checked_steps_, process_.steps()) != process_.steps();
    const bool ledger_changed = std::exchange(checked_ledger_, stage_->ledger.version()) != stage_->ledger.version();
    if (crashed_ || (!acted && !ledger_changed)) return;
    caches_.check_contents();
    if (!open()) return;
    check_inbox_size(process_.name(), core_.inbox().streams(), settings_.inbox_bytes);
    evictor_.check_not_waiting(heard_only_by_caches());
    for (const EntityId entity : guarded_entities) {
        if (stage_->mix.followers > 0 && fresh(entity))
            stage_->vouching.check(process_.name(), entity, fresh_until(entity));
    }
    if (observer() && fresh(all)) throw Violation(promise::freshness, process_.name() + " observes, yet is fresh");
    for (Registered& registered : registered_) {
        if (registered.registration->kind != Registration::Kind::cache) check_listener(registered);
    }
}

EntitySet Node::heard_only_by_caches() const {
    EntitySet cached;
    EntitySet listened;
    for (const Registered& registered : registered_)
        (registered.registration->kind == Registration::Kind::cache ? cached : listened) |= registered.entities;
    return cached & ~listened;
}

Time Node::fresh_until(const Registered& listener, EntityId entity) {
    // Being fresh for any entity vouches for the built-in ones, and `on` can only ask about its own.
    const bool is_on = listener.registration->kind == Registration::Kind::on;
    Time until = fresh_until(is_on ? listener.own : entity);
    for (EntityId other = user; built_ins[entity] && !is_on && other < entity_count; ++other) {
        if (listener.entities[other]) until = std::max(until, fresh_until(other));
    }
    return until;
}

void Node::check_listener(Registered& listener) {
    const Hearing& hearing = dispatcher_.hearings().at(listener.registration->id);
    const EntitySet resets_owed = dispatcher_.resets_owed(listener.registration->id);
    for (EntityId entity = 0; entity < entity_count; ++entity) {
        if (resets_owed[entity] && fresh(entity)) {
            throw Violation(promise::outside, hearing.name() + " came after another listener had had events of " +
                                                  name_of(entity) + ", and is fresh without a reset");
        }
        if (!hearing.is_behind(entity)) continue;
        const Time until = fresh_until(listener, entity);
        check_freshness(stage_->ledger, hearing, entity, world_->now(), until);
        if (until > world_->now()) listener.fresh_without[entity] = stage_->ledger.events(entity).size();
    }
}

bool Node::lags(EntityId entity, std::size_t index) {
    return std::ranges::any_of(registered_, [&](const Registered& listener) {
        return index < listener.fresh_without[entity] &&
               index >= dispatcher_.hearings().at(listener.registration->id).first_owed(entity);
    });
}

std::size_t Node::first_lacking(EntityId entity) {
    std::size_t first = SIZE_MAX;
    for (const Registered& listener : registered_) {
        if (!open() || listener.registration->kind == Registration::Kind::cache) continue;
        const Hearing& hearing = dispatcher_.hearings().at(listener.registration->id);
        if (hearing.is_behind(entity) && fresh_until(listener, entity) > world_->now())
            first = std::min(first, hearing.first_owed(entity));
    }
    return first;
}

}  // namespace wipecast::sim
