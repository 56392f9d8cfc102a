#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <ctime>
#include <iostream>
#include <utility>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <wipecast/broker.hpp>
#include <wipecast/keys.hpp>
#include <wipecast/text.hpp>

#include "broker/http/server.hpp"
#include "broker/program/flags.hpp"
#include "broker/program/http_setup.hpp"
#include "broker/program/reload.hpp"
#include "broker/runtime/checks.hpp"
#include "broker/runtime/driver.hpp"
#include "broker/store/store_unreachable.hpp"
#include "lib/postgres/hidden_passwords.hpp"

namespace {

using wipecast::Diagnostic;
using wipecast::detail::AdminApi;
using wipecast::detail::BrokerDriver;
using wipecast::detail::Config;
using wipecast::detail::HttpSetup;

/// Each node takes two descriptors, and ZeroMQ's listener spins when it has none.
void raise_descriptor_limit() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/// While it waits, in quiet seconds, it gives the kernel back what a burst of events or connections left free in the
/// heap.
int await_signal(const sigset_t& signals) {
    const timespec second{.tv_sec = 1, .tv_nsec = 0};
    while (true) {
        const std::clock_t used = std::clock();
        if (const int received = sigtimedwait(&signals, nullptr, &second); received > 0) return received;
        if (std::clock() - used < CLOCKS_PER_SEC / 50) malloc_trim(0);
    }
}

void write_to_log(const Diagnostic& diagnostic) {
    switch (diagnostic.level) {
        case Diagnostic::Level::info: spdlog::info("{}", diagnostic.message); break;
        case Diagnostic::Level::warning: spdlog::warn("{}", diagnostic.message); break;
        case Diagnostic::Level::error: spdlog::error("{}", diagnostic.message); break;
    }
}

void read_keys(Config& config) {
    if (config.key_file.empty() != config.allow_file.empty()) {
        throw wipecast::InvalidInput("--key-file and --allow go together; wipecast keygen makes what both need");
    }
    if (config.key_file.empty()) return;
    config.broker.secret_key = wipecast::read_secret_key(config.key_file);
    config.broker.allowed_keys = wipecast::detail::read_allow_list(config.allow_file);
}

std::unique_ptr<wipecast::http::Server> start_http(const HttpSetup& setup, bool asked_for, AdminApi& admin) {
    try {
        auto server = std::make_unique<wipecast::http::Server>(setup.address, setup.access, admin);
        spdlog::info("status page and HTTP on {}", server->url());
        return server;
    } catch (const wipecast::Unavailable& error) {
        // A second broker on this machine should not fail for a port that nobody asked it to take.
        if (asked_for) throw;
        spdlog::warn("going on without HTTP: {}; choose another address with --http", error.what());
        return nullptr;
    }
}

/// Waits for a database that is down. Nothing if one of `signals` asks us to stop first.
std::unique_ptr<BrokerDriver> start_broker(const wipecast::BrokerOptions& options, sigset_t signals) {
    sigdelset(&signals, SIGHUP);  // It stays pending until there is a broker to reload.
    const timespec pause{.tv_sec = 0, .tv_nsec = 500'000'000};
    std::string reported;
    while (true) {
        try {
            return std::make_unique<BrokerDriver>(options);
        } catch (const wipecast::detail::StoreUnreachable& error) {
            if (std::exchange(reported, error.what()) != error.what()) {
                spdlog::warn("waiting for the database: {}", error.what());
            }
        }
        if (sigtimedwait(&signals, nullptr, &pause) > 0) return nullptr;
    }
}

void serve(Config& config, const std::optional<HttpSetup>& http) {
    wipecast::BrokerOptions options = config.broker;
    options.on_diagnostic = write_to_log;
    raise_descriptor_limit();
    sigset_t awaited{};
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &awaited, nullptr);

    const std::unique_ptr<BrokerDriver> started = start_broker(options, awaited);
    if (!started) return;
    BrokerDriver& broker = *started;
    auto server = http ? start_http(*http, !config.http.empty(), broker) : nullptr;
    spdlog::info("wipecast-broker {} listening on {}, events on {}", wipecast::version(), broker.endpoint(),
                 broker.events_endpoint());
    if (const std::string& told = config.broker.advertise_events; !told.empty())
        spdlog::info("nodes are told to dial {} for events", told);
    wipecast::detail::log_guards(config.broker.guards);
    int received = 0;
    while ((received = await_signal(awaited)) == SIGHUP) wipecast::detail::reload(broker, config);
    server.reset();
    broker.stop();
    spdlog::info("stopped on {}", received == SIGINT ? "SIGINT" : "SIGTERM");
}

}  // namespace

int main(int argc, char** argv) {
    // A log reader that goes away must not take the broker with it.
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    // A limit on file size is then a write that fails, like a full disk.
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    const wipecast::detail::HiddenPasswords passwords({argv, static_cast<std::size_t>(argc)});
    try {
        std::optional<Config> config = wipecast::detail::read_config(passwords.given());
        if (!config) return 0;
        spdlog::set_default_logger(spdlog::stderr_color_mt("broker"));
        spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
        read_keys(*config);
        wipecast::detail::warn_of_patterns(config->broker.guards, config->file);
        const std::optional<HttpSetup> http = wipecast::detail::http_setup_of(*config);
        if (config->only_check) {
            wipecast::detail::check_options(config->broker);
            std::cout << "the configuration is valid\n";
        } else {
            serve(*config, http);
        }
        return 0;
    } catch (const wipecast::InvalidInput& error) {
        std::cerr << "wipecast-broker: " << passwords.hidden_in(error.what()) << '\n';
        return 2;
    } catch (const std::exception& error) {
        std::cerr << "wipecast-broker: " << passwords.hidden_in(error.what()) << '\n';
        return 1;
    }
}
