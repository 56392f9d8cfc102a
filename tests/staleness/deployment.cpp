#include "tests/staleness/deployment.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <stdexcept>

#include "tests/staleness/workload.hpp"
#include "tests/staleness/writers.hpp"
#include "tests/support/programs.hpp"

namespace wipecast::staleness {
namespace {

using Target = CommitFault::Target;
using Harm = CommitFault::Harm;

/// A source that exits later than this many bounds after its start had got going, and has no excuse.
constexpr int bounds_to_start = 6;

constexpr const char* redis_outbox =
    "CREATE TABLE redis_outbox (id bigserial PRIMARY KEY, key bigint NOT NULL);"
    "CREATE FUNCTION fill_redis_outbox() RETURNS trigger LANGUAGE plpgsql AS"
    " 'BEGIN INSERT INTO redis_outbox (key) VALUES (NEW.key); RETURN NULL; END';"
    "CREATE TRIGGER redis AFTER UPDATE ON item FOR EACH ROW EXECUTE FUNCTION fill_redis_outbox()";

bool is_guarded(Feed feed) { return feed != Feed::unguarded && feed != Feed::redis; }

/// Each has its own, and so its own publication.
std::string source_name(Feed feed) { return "feed" + std::to_string(static_cast<int>(feed)); }

std::string as_duration(std::chrono::milliseconds time) { return std::to_string(time.count()) + "ms"; }

Contestant contestant_for(Feed feed, const CommitSettings& settings) {
    if (feed == Feed::redis) return redis_contestant(settings.lease);
    return wipecast_contestant(settings.lease, settings.broker_flags,
                               std::chrono::hours(feed == Feed::max_stale ? 1 : 0));
}

}  // namespace

std::string describe(Feed feed) {
    constexpr std::array names{"follow", "relay", "no guard", "max_stale", "Redis"};
    return names.at(static_cast<std::size_t>(feed));
}

Deployment::Deployment(Feed feed, const CommitSettings& settings, const test::PostgresProcess& database)
    : feed_(feed),
      settings_(settings),
      contestant_(contestant_for(feed, settings)),
      server_link_(contestant_.requests_port.endpoint(), contestant_.events_endpoint),
      source_link_(server_link_.requests.endpoint(), server_link_.events.endpoint()),
      database_link_(database.endpoint()),
      nodes_(contestant_.node_program, settings.seed, contestant_.node_setting, false,
             {database.url(), settings.traffic}) {
    contestant_.server.directory = nodes_.directory();
    if (is_guarded(feed)) {
        const std::string path = nodes_.directory() + "/broker.toml";
        std::ofstream(path) << "[[guard]]\nsource = \"" << source_name(feed) << "\"\nentities = [\"" << cached_entity
                            << "\"]\nmax-lag = \"" << as_duration(settings.max_lag) << "\"\n";
        contestant_.server.args.push_back("--config=" + path);
    }
    server_.emplace(contestant_.server);

    if (feed == Feed::redis) database.sql(redis_outbox);
    start_source();
    if (feed == Feed::relay) {
        source_->wait_for_err("relaying");
        database.sql("SELECT wipecast.watch('item', 'item', 'key')");
    }
    for (std::size_t number = 0; number < node_count; ++number) {
        const Link& link = node_links_.emplace_back(server_link_.requests.endpoint(), server_link_.events.endpoint());
        start_node(number);
        if (!is_guarded(feed) || number >= syncing_writers) continue;
        syncers_.emplace_back(Options{.broker = link.requests.endpoint(),
                                      .name = "writer-" + std::to_string(number),
                                      .events = link.events.endpoint(),
                                      .on_diagnostic = [](const auto&) {}});
    }
}

void Deployment::begin(const CommitFault& fault) {
    constexpr std::array cuts{&test::Proxy::cut, &test::Proxy::refuse, &test::Proxy::swallow_open,
                              &test::Proxy::swallow_all};
    if (fault.harm == Harm::cut_off) return on_proxies(fault, cuts.at(static_cast<std::size_t>(fault.cut)));
    if (fault.harm == Harm::freeze) return signal(fault, SIGSTOP);
    if (fault.target == Target::node) nodes_.kill(fault.node);
    if (fault.target == Target::source) kill_source();
    if (fault.target == Target::server) server_.reset();
}

void Deployment::end(const CommitFault& fault) {
    if (fault.harm == Harm::cut_off) return on_proxies(fault, &test::Proxy::heal);
    if (fault.harm == Harm::freeze) return signal(fault, SIGCONT);
    if (fault.target == Target::node) start_node(fault.node);
    if (fault.target == Target::source) start_source();
    if (fault.target == Target::server) server_.emplace(contestant_.server);
}

void Deployment::supervise(bool excused) {
    expect_running(server_, "the server of " + describe(feed_));
    nodes_.expect_all_running();
    if (source_ && !source_->running()) {
        const bool starting = Clock::now() < source_started_ + bounds_to_start * settings_.bound();
        if (!excused || !starting || source_->wait().exit_code != 1) {
            expect_running(source_, "the source of " + describe(feed_));
        }
        kill_source();
        start_source();
    }
    const std::lock_guard lock(mutex_);
    if (!refusal_.empty()) throw std::runtime_error(describe(feed_) + ": a sync was refused: " + refusal_);
}

void Deployment::wait_until_serving() {
    try {
        nodes_.wait_until_serving([this] { supervise(false); });
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(describe(feed_) + ": " + error.what() + "\nthe source's log:\n" + source_logs());
    }
}

void Deployment::stop() {
    nodes_.stop();
    for (Broadcaster& syncer : syncers_) syncer.close({});
    kill_source();
    server_->signal(SIGTERM);
    expect_clean_exit(*server_, "the server of " + describe(feed_));
}

void Deployment::sync(std::size_t writer) {
    if (syncers_.empty()) return;
    const Clock::time_point asked = Clock::now();
    syncers_.at(writer).sync({std::string(cached_entity)}).on_done([this, asked](const Receipt& receipt) {
        const std::lock_guard lock(mutex_);
        if (receipt.settled()) syncs_.push_back({asked, Clock::now(), receipt.code == Code::source_lagging});
        if (receipt.state == Receipt::State::refused) refusal_ = receipt.reason;
    });
}

std::vector<SettledSync> Deployment::syncs() const {
    const std::lock_guard lock(mutex_);
    return syncs_;
}

test::Command Deployment::source_command() const {
    const std::string url = test::PostgresProcess::url_through(database_link_.endpoint());
    const std::string server = source_link_.requests.endpoint();
    // `follow` takes no less than a second.
    const std::chrono::milliseconds timeout = std::max(settings_.bound(), std::chrono::milliseconds(2000));
    if (feed_ == Feed::redis) {
        return {{redis_bridge_program(), url, std::to_string(timeout.count()), server,
                 std::to_string(contestant_.node_setting.count())}};
    }
    test::Command command{{test::cli_program(), feed_ == Feed::relay ? "relay" : "follow", url, "--install",
                           "--source=" + source_name(feed_), "--timeout=" + as_duration(timeout), "--broker=" + server,
                           "--events=" + source_link_.events.endpoint()}};
    if (feed_ != Feed::relay) command.args.emplace_back("--table=item:item:key");
    return command;
}

void Deployment::start_source() {
    source_.emplace(source_command());
    source_started_ = Clock::now();
}

void Deployment::kill_source() {
    source_logs_ += source_->err();
    source_.reset();
}

void Deployment::start_node(std::size_t number) {
    nodes_.start(number, node_links_.at(number).requests.endpoint(), node_links_.at(number).events.endpoint());
}

void Deployment::signal(const CommitFault& fault, int number) {
    if (fault.target == Target::node) nodes_.signal(fault.node, number);
    if (fault.target == Target::source) source_->signal(number);
    if (fault.target == Target::server) server_->signal(number);
}

void Deployment::on_proxies(const CommitFault& fault, void (test::Proxy::*change)()) {
    if (fault.target == Target::database) return (database_link_.*change)();
    Link& client_link = fault.target == Target::source ? source_link_ : node_links_.at(fault.node);
    Link& link = fault.target == Target::server ? server_link_ : client_link;
    (link.requests.*change)();
    (link.events.*change)();
}

}  // namespace wipecast::staleness
