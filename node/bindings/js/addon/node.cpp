#include "node.hpp"

namespace wipecast::js {

namespace {

using Ticket = Owned<wipecast_ticket, wipecast_ticket_free>;

napi_value make_receipt(const Call& call, const wipecast_receipt& receipt) {
    std::vector<napi_value> stragglers;
    for (std::size_t index = 0; index < receipt.straggler_count; ++index) {
        const wipecast_straggler& straggler = *receipt.stragglers[index];
        stragglers.push_back(call.make_object({{"node", call.make_text(straggler.node)},
                                               {"nodeId", call.make_bigint(straggler.node_id)},
                                               {"outcome", call.make_number(straggler.outcome)},
                                               {"reason", call.make_text(straggler.reason)},
                                               {"absent", call.make_boolean(straggler.absent != 0)}}));
    }
    return call.make_object({{"state", call.make_number(receipt.state)},
                             {"accepted", call.make_boolean(receipt.accepted != 0)},
                             {"detailed", call.make_boolean(receipt.detailed != 0)},
                             {"code", call.make_code(receipt.code)},
                             {"reason", call.make_text(receipt.reason)},
                             {"applied", call.make_number(receipt.applied)},
                             {"stragglers", call.make_array(stragglers)}});
}

napi_value node_new(const Call& call) {
    auto node = std::make_shared<Node>();
    check(wipecast_node_new(call.options(0).get(), &node->handle));
    Owned<wipecast_node, wipecast_node_free> unwatched(node->handle);
    node->watcher = Watcher::start(call.env(), call.at(1), node->handle);
    std::ignore = unwatched.release();
    return call.make_external(std::move(node));
}

napi_value node_name(const Call& call) { return call.make_text(wipecast_node_name(node_of(call).handle)); }

napi_value keep_loop_alive(const Call& call) {
    node_of(call).watcher->keep_loop_alive(call.env(), call.boolean(1));
    return nullptr;
}

napi_value begin_close(const Call& call) {
    check(wipecast_node_begin_close(node_of(call).handle, call.integer(1)));
    return nullptr;
}

napi_value node_fresh(const Call& call) {
    return call.make_boolean(wipecast_node_fresh(node_of(call).handle, text_of(call.text(1))) != 0);
}

napi_value on_fresh(const Call& call) {
    check(wipecast_node_on_fresh(node_of(call).handle, call.integer(1), call.integer(2)));
    return nullptr;
}

napi_value announce(const Call& call) {
    wipecast_ticket* ticket = nullptr;
    check(wipecast_node_announce(node_of(call).handle, text_of(call.text(1)),
                                 static_cast<wipecast_action>(call.integer(2)), text_of(call.text(3)), &ticket));
    return call.make_external(Ticket(ticket));
}

napi_value announce_reset(const Call& call) {
    wipecast_ticket* ticket = nullptr;
    check(wipecast_node_announce_reset(node_of(call).handle, text_of(call.text(1)), &ticket));
    return call.make_external(Ticket(ticket));
}

napi_value sync_entities(const Call& call) {
    const std::vector<std::string> entities = call.texts(1);
    wipecast_ticket* ticket = nullptr;
    check(wipecast_node_sync(node_of(call).handle, texts_of(entities).data(), entities.size(), &ticket));
    return call.make_external(Ticket(ticket));
}

napi_value ticket_receipt(const Call& call) {
    const wipecast_receipt* receipt = nullptr;
    check(wipecast_ticket_wait(call.external<Ticket>(0).get(), 0, &receipt));
    const Owned<const wipecast_receipt, wipecast_receipt_free> owned(receipt);
    return make_receipt(call, *receipt);
}

napi_value on_done(const Call& call) {
    check(wipecast_ticket_on_done(call.external<Ticket>(0).get(), call.integer(1)));
    return nullptr;
}

napi_value listener_new(const Call& call) {
    Node& node = node_of(call);
    const wipecast_tag tag = call.integer(1);
    const std::vector<std::string> entities = call.texts(3);
    wipecast_listener* listener = nullptr;
    check(wipecast_listener_new(node.handle, tag, &listener));
    Owned<wipecast_listener, wipecast_listener_free> owned(listener);
    check(wipecast_listener_register(listener, static_cast<std::int32_t>(call.integer(2)), texts_of(entities).data(),
                                     entities.size(), 0, nullptr));
    node.listeners.emplace(tag, std::move(owned));
    return nullptr;
}

napi_value listener_fresh(const Call& call) {
    const auto& listeners = node_of(call).listeners;
    const auto found = listeners.find(call.integer(1));
    return call.make_boolean(found != listeners.end() && wipecast_listener_fresh(found->second.get()) != 0);
}

napi_value listener_free(const Call& call) {
    node_of(call).listeners.erase(call.integer(1));
    return nullptr;
}

napi_value end_call(const Call& call) {
    const bool failed = call.is(2, napi_string);
    const std::string why = failed ? call.text(2) : "";
    const wipecast_text failure = text_of(why);
    wipecast_node_end_call(node_of(call).handle, call.bigint(1), failed ? &failure : nullptr);
    return nullptr;
}

napi_value notify(const Call& call) {
    check(wipecast_node_notify(node_of(call).handle, text_of(call.text(1)),
                               static_cast<wipecast_action>(call.integer(2)), text_of(call.text(3)), 1, call.bigint(4),
                               call.integer(5)));
    return nullptr;
}

napi_value take_notice(const Call& call) {
    const Owned<const wipecast_notice, wipecast_notice_free> notice(wipecast_node_take_notice(node_of(call).handle, 0));
    if (!notice) return nullptr;
    napi_value kind = call.make_number(notice->kind);
    napi_value tag = call.make_number(notice->tag);
    // These come with each shared load and each awaited receipt, and need no more.
    if (notice->kind == WIPECAST_NOTICE_READY || notice->kind == WIPECAST_NOTICE_RECEIPT) {
        return call.make_object({{"kind", kind}, {"tag", tag}});
    }
    return call.make_object({{"kind", kind},
                             {"tag", tag},
                             {"code", call.make_code(notice->code)},
                             {"call", call.make_bigint(notice->call)},
                             {"number", call.make_number(notice->number)},
                             {"action", call.make_number(notice->action)},
                             {"own", call.make_boolean(notice->own != 0)},
                             {"level", call.make_number(notice->level)},
                             {"entity", call.make_text(notice->entity)},
                             {"key", call.make_text(notice->key)},
                             {"origin", call.make_text(notice->origin)},
                             {"message", call.make_text(notice->message)}});
}

napi_value take_freed(const Call& call) {
    std::array<wipecast_value, 256> freed;
    const std::size_t count = wipecast_node_take_freed(node_of(call).handle, freed.data(), freed.size());
    if (count == 0) return nullptr;
    std::vector<napi_value> numbers(count);
    for (std::size_t index = 0; index < count; ++index) numbers[index] = call.make_number(freed[index]);
    return call.make_array(numbers);
}

}  // namespace

void define_nodes(napi_env env, napi_value exports) {
    define(env, exports, "nodeNew", node_new);
    define(env, exports, "nodeName", node_name);
    define(env, exports, "keepLoopAlive", keep_loop_alive);
    define(env, exports, "beginClose", begin_close);
    define(env, exports, "nodeFresh", node_fresh);
    define(env, exports, "onFresh", on_fresh);
    define(env, exports, "announce", announce);
    define(env, exports, "announceReset", announce_reset);
    define(env, exports, "sync", sync_entities);
    define(env, exports, "ticketReceipt", ticket_receipt);
    define(env, exports, "onDone", on_done);
    define(env, exports, "listenerNew", listener_new);
    define(env, exports, "listenerFresh", listener_fresh);
    define(env, exports, "listenerFree", listener_free);
    define(env, exports, "endCall", end_call);
    define(env, exports, "notify", notify);
    define(env, exports, "takeNotice", take_notice);
    define(env, exports, "takeFreed", take_freed);
}

}  // namespace wipecast::js
