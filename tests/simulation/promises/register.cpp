#include "tests/simulation/promises/register.hpp"

#include "lib/wire/stragglers.hpp"
#include "tests/simulation/process.hpp"
#include "tests/simulation/promises/laggards.hpp"

namespace wipecast::sim {
namespace {

EntitySet entities_of(const DurableRecord& record) {
    EntitySet entities = record.every ? every_entity : built_ins;
    for (const std::string& entity : record.entities) entities.set(id_of(entity));
    return entities;
}

/// What a length on the broker's clock may be in truth.
Duration at_least(Duration length) { return (length * 1'000'000 / (1'000'000 + Process::most_drift_ppm)) - 1us; }
Duration at_most(Duration length) { return (length * 1'000'000 / (1'000'000 - Process::most_drift_ppm)) + 1us; }

/// Null if there is none.
const ChunkStraggler* find_once(const std::vector<ChunkStraggler>& stragglers, const std::string& name) {
    if (std::ranges::count(stragglers, name, &ChunkStraggler::node) > 1)
        throw Violation(promise::outside, "a receipt names " + name + " twice");
    const auto found = std::ranges::find(stragglers, name, &ChunkStraggler::node);
    return found == stragglers.end() ? nullptr : &*found;
}

}  // namespace

RegisterCheck::RegisterCheck(Stage& stage, const BrokerSettings& settings, const RecoveredLog& log)
    : stage_(&stage), lease_(settings.lease), limit_(settings.max_durables) {
    for (const auto& [name, record] : log.durables) {
        stored_entities_[name] = entities_of(record);
        add_promise(name, entities_of(record));
    }
    stage.world.saw(Seen::durables_recovered, log.durables.size());
}

void RegisterCheck::add_promise(const std::string& name, EntitySet entities) {
    Promised& promised = promised_[name];
    for (EntityId entity = 0; entity < entity_count; ++entity) {
        if (entities[entity] && !promised.entities[entity])
            promised.from[entity] = stage_->ledger.events(entity).size();
    }
    promised.entities |= entities;
}

void RegisterCheck::on_message(const NodeMessage& message) {
    Sender& sender = senders_[message.secret];
    sender.spoke = stage_->world.now();
    if (const auto* hello = std::get_if<Hello>(&message.body); hello != nullptr && hello->durable) {
        sender.name = hello->name;
    } else if (std::holds_alternative<Goodbye>(message.body)) {
        std::erase_if(holders_, [&](const auto& holder) { return holder.second == message.secret; });
    } else if (const auto* query = std::get_if<Query>(&message.body)) {
        forgets_[{message.secret, query->id}] = query->search.entity;
    } else if (const auto* request = std::get_if<SyncRequest>(&message.body)) {
        Sync sync{.entities = built_ins, .counts = stage_->ledger.counts()};
        for (const std::string& entity : request->entities) sync.entities.set(id_of(entity));
        syncs_.try_emplace({message.secret, request->id}, sync);
    }
}

void RegisterCheck::check_vacant(const std::string& name, Secret except, const char* deed) const {
    const auto holder = holders_.find(name);
    if (holder == holders_.end() || holder->second == except) return;
    if (stage_->world.now() >= senders_.at(holder->second).heard + at_least(lease_)) return;
    throw Violation(promise::outside, name + " is " + deed + " while n" + std::to_string(holder->second.value()) +
                                          " may hold a grant under that name");
}

void RegisterCheck::on_changes(const DurableChanges& changes) {
    ++changes_;
    for (const auto& [name, record] : changes) {
        if (!record) {
            check_vacant(name, 0, "forgotten");
            holders_.erase(name);
            promised_.erase(name);
            forgotten_in_[name] = changes_;
            gone_from_[name] = stage_->ledger.position();
            continue;
        }
        const EntitySet entities = entities_of(*record);
        if (const auto known = promised_.find(name);
            known != promised_.end() && (known->second.entities & ~entities).any())
            throw Violation(promise::outside, name + " has lost an entity without being forgotten");
        if (record->history != stage_->ledger.history()) continue;
        const auto is_passed = [&](const Ledger::Entry& event) {
            return event.history != record->history || event.position <= record->cursor;
        };
        stage_->outside[name].check(
            stage_->ledger, entities, OutsideCache::Work::finished, is_passed,
            "the cursor of " + name + " is stored as " + std::to_string(record->cursor.value()));
    }
}

void RegisterCheck::on_stored(std::size_t count, const DurableChanges& changes) {
    stored_ = count;
    for (const auto& [name, record] : changes) stored_entities_[name] = record ? entities_of(*record) : EntitySet();
}

void RegisterCheck::on_reply(Secret node, const BrokerMessage& reply) {
    Sender& sender = senders_[node];
    const auto& body = reply.body;
    if (std::holds_alternative<Welcome>(body) || std::holds_alternative<Grant>(body)) sender.heard = sender.spoke;
    if (const auto* settled = std::get_if<Settled>(&body)) on_settled(node, *settled);
    if (const auto* synced = std::get_if<Synced>(&body)) on_synced(syncs_.at({node, synced->id}), *synced);
    if (const auto* report = std::get_if<Report>(&body); report != nullptr && report->refusal.empty()) {
        stage_->world.saw(Seen::durables_forgotten);
        const std::string& name = forgets_.at({node, report->id});
        // A repeated request is answered like the first, whatever has happened to the name since.
        if (!forgotten_in_.contains(name) || stored_ < forgotten_in_.at(name))
            throw Violation(promise::outside,
                            "the broker says that " + name + " is forgotten before the store has that");
    }
    if (sender.name.empty()) return;
    if (std::holds_alternative<Rejected>(body)) stage_->world.saw(Seen::names_refused);
    if (std::holds_alternative<Welcome>(body)) {
        check_vacant(sender.name, node, "given to another process");
        holders_[sender.name] = node;
        gone_from_.erase(sender.name);
    }
    if (const auto* subscribed = std::get_if<Subscribed>(&body)) on_subscribed(sender, *subscribed);
}

void RegisterCheck::on_subscribed(const Sender& sender, const Subscribed& reply) {
    if (reply.starts.empty()) return;
    if (reply.resumed) stage_->world.saw(Seen::durables_resumed);
    const EntitySet entities = stored_entities_[sender.name];
    for (const Start& start : reply.starts) {
        if (entities[id_of(start.entity)]) continue;
        throw Violation(promise::outside, sender.name + " is served " + start.entity + " before the store has that");
    }
    // A store that went back in time may hold more than the limit, and none of those may be dropped.
    if (!promised_.contains(sender.name) && promised_.size() >= limit_)
        throw Violation(promise::bounded, "the broker takes more durable nodes than its limit");
    add_promise(sender.name, entities);
}

void RegisterCheck::check_named(const std::string& name, EntityId entity, std::size_t index, bool named) const {
    if (named) stage_->world.saw(Seen::absent_receipts);
    if (named || stage_->outside[name].has_applied(entity, index)) return;
    throw Violation(promise::outside, "a receipt does not name " + name + " as absent, which lacks " +
                                          stage_->ledger.label(entity, index));
}

void RegisterCheck::on_settled(Secret announcer, const Settled& settled) const {
    for (const auto& [name, position] : gone_from_) {
        for (const ChunkReceipt& receipt : settled.receipts) {
            if (stage_->ledger.find(announcer, receipt.id)->position > position &&
                find_once(stragglers_of(receipt, settled.ranges), name) != nullptr) {
                throw Violation(promise::outside, "a receipt names " + name + ", which was forgotten before the event");
            }
        }
    }
    for (const auto& [name, promised] : promised_) {
        for (const ChunkReceipt& receipt : settled.receipts) {
            const std::vector<ChunkStraggler> stragglers = stragglers_of(receipt, settled.ranges);
            const ChunkStraggler* node = find_once(stragglers, name);
            const Ledger::Acceptance& chunk = *stage_->ledger.find(announcer, receipt.id);
            if (!promised.entities[chunk.entity] || chunk.first < promised.from[chunk.entity]) continue;
            for (std::size_t offset = 0; offset < chunk.count; ++offset) {
                check_named(name, chunk.entity, chunk.first + offset,
                            node != nullptr && node->fenced && node->absent && offset >= node->applied);
            }
        }
    }
}

void RegisterCheck::on_synced(const Sync& sync, const Synced& synced) const {
    if (synced.refused) return;
    for (const auto& [name, promised] : promised_) {
        const ChunkStraggler* node = find_once(synced.stragglers, name);
        const EntitySet entities = sync.entities & promised.entities;
        if (entities == built_ins || (node != nullptr && node->absent)) continue;
        for (EntityId entity = 0; entity < entity_count; ++entity) {
            for (std::size_t index = 0; entities[entity] && index < sync.counts[entity]; ++index)
                check_named(name, entity, index, false);
        }
    }
}

void RegisterCheck::check(const LogFindings& findings) const {
    for (const auto& node : promised_) {
        const auto lacks = [&](EntityId entity, std::size_t index) {
            const auto& [name, promised] = node;
            return promised.entities[entity] && index >= promised.from[entity] &&
                   !stage_->outside[name].has_applied(entity, index);
        };
        check_named_in_log(stage_->world, stage_->ledger, findings, node.first, true, lacks);
    }
}

void RegisterCheck::check(const Status& status) const {
    const Time now = stage_->world.now();
    for (const auto& [name, promised] : promised_) {
        if (std::ranges::count(status.nodes, name, &NodeStatus::name) != 1)
            throw Violation(promise::outside, "the status does not list " + name + " once");
        const NodeStatus& row = *std::ranges::find(status.nodes, name, &NodeStatus::name);
        const auto holder = holders_.find(name);
        const Sender* sender = holder == holders_.end() ? nullptr : &senders_.at(holder->second);
        const bool is_away =
            sender == nullptr || now > sender->spoke + at_most(lease_) || stage_->ended.contains(holder->second);
        if (is_away) stage_->world.saw(Seen::absent_in_status);
        if (is_away && (row.fresh || !row.absent))
            throw Violation(promise::outside, "the status does not show that " + name + " is away");
        if (!row.fresh) continue;
        const auto is_old = [&](const Ledger::Entry& event) { return now > event.accepted + at_most(lease_); };
        stage_->outside[name].check(stage_->ledger, promised.entities, OutsideCache::Work::applied, is_old,
                                    "the status shows " + name + " as fresh");
    }
}

}  // namespace wipecast::sim
