#include "tests/c/host.hpp"

namespace wipecast::test {
namespace {

int register_for(wipecast_listener* listener, std::int32_t kind, std::string_view entity) {
    const wipecast_text name = text(entity);
    int registered = 0;
    ok(wipecast_listener_register(listener, kind, &name, 1, 1, &registered));
    return registered;
}

Owned<wipecast_listener> listen_to(const Host& host, std::int32_t kind, std::string_view entity, wipecast_tag tag) {
    ok(wipecast_node_wait_fresh(host.node, patience.count()));
    wipecast_listener* made = nullptr;
    ok(wipecast_listener_new(host.node, tag, &made));
    Owned<wipecast_listener> listener(made, wipecast_listener_free);
    REQUIRE(register_for(made, kind, entity) == 1);
    return listener;
}

TEST_CASE("an event is applied when the host ends its call, and comes again if that says it failed") {
    const BrokerProcess broker({.lease = "2s"});
    Host host(broker.endpoint());
    const auto listener = listen_to(host, WIPECAST_LISTEN_ON, "price", 5);
    CHECK(register_for(listener.get(), WIPECAST_LISTEN_ON, "user") == 0);
    CHECK(wipecast_listener_fresh(listener.get()) == 1);
    host.announce("price", "🍵");

    const Notice first = host.next(WIPECAST_NOTICE_EVENT);
    CHECK(first->tag == 5);
    CHECK(string(first->key) == "🍵");
    CHECK(first->own == 1);
    const wipecast_text why = text("not now \xff");
    wipecast_node_end_call(host.node, first->call, &why);
    const Notice second = host.next(WIPECAST_NOTICE_EVENT);
    CHECK(second->number == first->number);
    wipecast_node_end_call(host.node, first->call, &why);
    wipecast_node_end_call(host.node, second->call, nullptr);
    CHECK(host.next(WIPECAST_NOTICE_RECEIPT)->receipt->applied == 1);
}

TEST_CASE("a call that the host never ends gets the node fenced, and holds up no close") {
    const BrokerProcess broker;
    Host host(broker.endpoint());
    Host writer(broker.endpoint());
    const auto listener = listen_to(host, WIPECAST_LISTEN_WATCH, "price", 5);
    writer.announce("price", "tea");
    const Notice settled = writer.next(WIPECAST_NOTICE_RECEIPT);
    REQUIRE(settled->receipt->straggler_count == 1);
    CHECK(settled->receipt->stragglers[0]->outcome == WIPECAST_STRAGGLER_FENCED);
    CHECK(settled->receipt->stragglers[0]->absent == 0);
    CHECK(wipecast_listener_fresh(listener.get()) == 0);
    ok(wipecast_node_close(host.node, -1, nullptr));
    CHECK(host.next(WIPECAST_NOTICE_CLOSED)->number == 0);
}

TEST_CASE("a durable listener begins with a reset, is absent once closed, and resumes with the call that it left") {
    const BrokerProcess broker;
    Host writer(broker.endpoint());
    const auto options = new_options();
    ok(wipecast_options_set_text(options.get(), "broker", text(broker.endpoint())));
    ok(wipecast_options_set_text(options.get(), "name", text("edge")));
    ok(wipecast_options_set_number(options.get(), "durable", 1));

    Host first(options.get());
    const auto listener = listen_to(first, WIPECAST_LISTEN_ON, "price", 5);
    wipecast_node_end_call(first.node, first.next(WIPECAST_NOTICE_RESET)->call, nullptr);
    ok(wipecast_node_wait_fresh(first.node, patience.count()));
    writer.announce("price", "tea");
    CHECK(string(first.next(WIPECAST_NOTICE_EVENT)->key) == "tea");
    SUBCASE("the node closes") {}
    SUBCASE("the listener is unregistered first") { CHECK(wipecast_listener_unregister(listener.get()) == 1); }
    ok(wipecast_node_close(first.node, -1, nullptr));
    const Notice settled = writer.next(WIPECAST_NOTICE_RECEIPT);
    REQUIRE(settled->receipt->straggler_count == 1);
    CHECK(string(settled->receipt->stragglers[0]->node) == "edge");
    CHECK(settled->receipt->stragglers[0]->absent == 1);

    Host second(options.get());
    const auto resumed = listen_to(second, WIPECAST_LISTEN_ON, "price", 5);
    CHECK(string(second.next(WIPECAST_NOTICE_EVENT)->key) == "tea");
}

TEST_CASE("a listener may notify, and be unregistered by the one that it notifies") {
    const BrokerProcess broker({.lease = "10s"});
    Host host(broker.endpoint());
    const auto outer = listen_to(host, WIPECAST_LISTEN_NORMAL, "cube", 1);
    const auto inner = listen_to(host, WIPECAST_LISTEN_STATIC, "table", 2);
    ok(wipecast_node_notify(host.node, text("cube"), WIPECAST_DROP, text("sales"), 1, 0, 10));
    const Notice outer_call = host.next(WIPECAST_NOTICE_EVENT);
    ok(wipecast_node_notify(host.node, text("table"), WIPECAST_DROP, text("fact"), 1, outer_call->call, 11));
    const Notice inner_call = host.next(WIPECAST_NOTICE_EVENT);
    CHECK(inner_call->tag == 2);
    CHECK(wipecast_listener_unregister(outer.get()) == 1);
    const wipecast_text why = text("it broke");
    wipecast_node_end_call(host.node, inner_call->call, &why);

    const Notice inner_done = host.next(WIPECAST_NOTICE_DONE);
    CHECK(inner_done->tag == 11);
    CHECK(inner_done->code == WIPECAST_LISTENER_FAILED);
    CHECK(string(inner_done->message) == "it broke");
    CHECK(host.next(WIPECAST_NOTICE_DONE)->code == WIPECAST_OK);
}

TEST_CASE("an event of all unregisters a normal listener, unless it registers again in that call") {
    const BrokerProcess broker({.lease = "10s"});
    Host host(broker.endpoint());
    const auto listener = listen_to(host, WIPECAST_LISTEN_NORMAL, "cube", 1);
    CHECK(register_for(listener.get(), WIPECAST_LISTEN_NORMAL, "cube") == 0);
    for (const int again : {1, 0}) {
        ok(wipecast_node_notify(host.node, text("all"), WIPECAST_UPDATE, text("all"), 1, 0, 10));
        const Notice call = host.next(WIPECAST_NOTICE_EVENT);
        CHECK(string(call->entity) == "all");
        if (again == 1) CHECK(register_for(listener.get(), WIPECAST_LISTEN_NORMAL, "cube") == 1);
        wipecast_node_end_call(host.node, call->call, nullptr);
        host.next(WIPECAST_NOTICE_DONE);
        CHECK(wipecast_listener_fresh(listener.get()) == again);
    }
    CHECK(wipecast_listener_unregister(listener.get()) == 0);
    Notice warning = host.next(WIPECAST_NOTICE_DIAGNOSTIC);
    while (warning->code != WIPECAST_LISTENER_FAILED) warning = host.next(WIPECAST_NOTICE_DIAGNOSTIC);
    CHECK(string(warning->message).ends_with(": Listener of \"cube\""));
}

}  // namespace
}  // namespace wipecast::test
