// The code of each error, receipt and diagnostic of a node.

#include <memory>

#include <doctest/doctest.h>

#include "lib/wire/codec.hpp"
#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

template <typename Call>
Code code_thrown_by(const Call& call) {
    try {
        call();
    } catch (const Error& error) {
        return error.code();
    }
    return Code::none;
}

DiagnosticHandler writing_codes_to(Transcript& codes) {
    return [&codes](const Diagnostic& diagnostic) { codes.add(std::string(to_string(diagnostic.code))); };
}

/// Makes the relay put `body` in the place of each message of type `Old` from the broker.
template <typename Old, typename New>
Relay::Match replacing(const New& body) {
    return [body](Frame& frame) {
        if (frame.broker_says<Old>() == nullptr) return false;
        frame.from_broker->body = body;
        frame.encode_again();
        return false;
    };
}

TEST_CASE("codes: a bad value is told from one over a limit") {
    Cluster cluster;
    const auto make_node = [&](std::string name) {
        const Broadcaster node(cluster.options({.name = std::move(name)}));
    };
    CHECK(code_thrown_by([&] { make_node("\xff"); }) == Code::invalid_input);
    CHECK(code_thrown_by([&] { make_node(std::string(limits::max_name_bytes + 1, 'n')); }) == Code::over_limit);
    std::vector<std::string> entities;
    while (entities.size() <= limits::max_entities_per_node) entities.push_back(std::to_string(entities.size()));
    CHECK(code_thrown_by([&] { cluster.writer().register_listener(std::make_shared<Recorder>(), entities); }) ==
          Code::over_limit);
}

TEST_CASE("codes: a queued receipt, a query and a wait for room all say why there is no session") {
    Relay::Match rule = [](Frame&) { return true; };
    Code expected = Code::no_answer;
    SUBCASE("silence") {}
    SUBCASE("a rejection") {
        rule = replacing<detail::Welcome>(detail::Rejected{"not you"});
        expected = Code::rejected;
    }
    SUBCASE("a standby") {
        rule = [](Frame& frame) {
            const auto* welcome = frame.broker_says<detail::Welcome>();
            return welcome != nullptr &&
                   replacing<detail::Welcome>(detail::Standby{.attempt = welcome->attempt})(frame);
        };
        expected = Code::no_leader;
    }
    Cluster cluster;
    const Options options{
        .name = "etl", .when_full = WhenFull::wait, .full_timeout = 1ms, .outbox_events = 1, .drain_timeout = 0ms};
    Broadcaster& node = cluster.start_through_relay(options, rule).node;
    const Ticket ticket = node.announce("cube", Action::update, "1");
    CHECK(eventually([&] { return ticket.receipt().code == expected; }));
    CHECK(code_thrown_by([&] { std::ignore = node.failures(1ms); }) == expected);
    CHECK(code_thrown_by([&] { node.announce("cube", Action::update, "2"); }) == expected);
}

TEST_CASE("codes: a broker that accepts nothing has timed out, unless it blames its store") {
    Cluster cluster;
    const Relayed etl = cluster.join_through_relay(
        {.name = "etl", .when_full = WhenFull::wait, .full_timeout = 1ms, .outbox_events = 1, .drain_timeout = 0ms});
    Code expected = Code::timed_out;
    SUBCASE("silence") { etl.relay.lose_everything(); }
    SUBCASE("a stall") {
        etl.relay.lose(replacing<detail::Accepted>(detail::Stalled{"disk full"}));
        expected = Code::store_failed;
    }
    etl.node.announce("cube", Action::update, "1");
    CHECK(eventually(
        [&] { return code_thrown_by([&] { etl.node.announce("cube", Action::update, "2"); }) == expected; }));
}

TEST_CASE("codes: a refused announcement or query has the broker's code, or else `refused`") {
    Code sent = Code::none;
    Code expected = Code::refused;
    SUBCASE("without a code") {}
    SUBCASE("with one") { sent = expected = Code::forbidden; }
    Transcript codes;
    Cluster cluster;
    const Relayed etl = cluster.join_through_relay({.name = "etl", .on_diagnostic = writing_codes_to(codes)});
    etl.relay.lose(replacing<detail::Accepted>(detail::Refused{.id = 1, .reason = "no", .code = sent}));
    CHECK(etl.node.announce("cube", Action::update, "k").wait(patience).code == expected);
    CHECK(codes.awaits("refused"));
    etl.relay.change([sent](Frame& frame) {
        if (auto* report = frame.broker_says<detail::Report>()) {
            report->refusal = "no";
            report->code = sent;
            frame.encode_again();
        }
    });
    CHECK(code_thrown_by([&] { std::ignore = etl.node.status(patience); }) == expected);
}

TEST_CASE("codes: a receipt tells of the broker's start, and all that follows a close says `closed`") {
    Transcript codes;
    Cluster cluster;
    const Relayed etl = cluster.join_through_relay({.name = "etl", .on_diagnostic = writing_codes_to(codes)});
    const Ticket accepted = etl.node.announce("cube", Action::update, "1");
    CHECK(accepted.wait_accepted(patience).code == Code::starting);
    etl.relay.lose_everything();
    const Ticket unsent = etl.node.announce("cube", Action::update, "2");
    etl.node.close(0ms);
    CHECK(codes.awaits("closed"));
    for (const Ticket& ticket : {accepted, unsent, etl.node.announce("cube", Action::update, "3"), Ticket()}) {
        CHECK(ticket.receipt().code == Code::closed);
    }
    CHECK(code_thrown_by([&] { std::ignore = etl.node.status(patience); }) == Code::closed);
}

TEST_CASE("codes: a settled receipt has none, unless it was collapsed or settled by time") {
    Transcript codes;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = short_lease});
    const Relayed etl =
        cluster.join_through_relay({.name = "etl", .outbox_events = 4, .on_diagnostic = writing_codes_to(codes)});
    const auto announce = [&] { return etl.node.announce("cube", Action::update, "k"); };
    // On a loaded machine, any one receipt may come too late.
    CHECK(eventually([&] { return announce().wait(patience).code == Code::none; }));
    CHECK(eventually([&] {
        etl.relay.lose_everything();
        std::vector<Ticket> tickets(20);
        for (Ticket& ticket : tickets) ticket = announce();
        etl.relay.heal();
        return tickets[10].wait(patience).code == Code::outbox_full;
    }));
    CHECK(codes.awaits("outbox_full"));
    etl.relay.lose([](Frame& frame) { return frame.broker_says<detail::Settled>() != nullptr; });
    CHECK(announce().wait(patience).code == Code::receipt_lost);
}

TEST_CASE("codes: diagnostics tell of a failing listener, its reset, a bad frame and a lost broker") {
    Transcript codes;
    Cluster cluster({.lease = short_lease, .retry_limit = 1});
    const Relayed query = cluster.join_through_relay({.name = "query", .on_diagnostic = writing_codes_to(codes)});
    query.node.register_listener(std::make_shared<Recorder>(throw_at("cube update k", always)), {"cube"});
    cluster.announce("cube", "k");
    CHECK(codes.awaits("listener_failed"));
    CHECK(codes.awaits("reset"));
    query.relay.inject(Path::to_node, "nonsense");
    CHECK(codes.awaits("malformed"));
    query.relay.lose([](Frame& frame) { return frame.path == Path::broadcast; });
    CHECK(codes.awaits("events_unheard"));
    query.relay.lose_everything();
    CHECK(codes.awaits("no_answer"));
    CHECK(codes.awaits("not_fresh"));
}

}  // namespace
}  // namespace wipecast::test
