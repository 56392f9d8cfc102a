#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <iostream>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <wipecast/broker.hpp>
#include <wipecast/text.hpp>

#include "broker/flags.hpp"

namespace {

using wipecast::Diagnostic;

/// Each node takes two descriptors, and ZeroMQ's listener spins when it has none.
void raise_descriptor_limit() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

void write_to_log(const Diagnostic& diagnostic) {
    switch (diagnostic.level) {
        case Diagnostic::Level::info: spdlog::info("{}", diagnostic.message); break;
        case Diagnostic::Level::warning: spdlog::warn("{}", diagnostic.message); break;
        case Diagnostic::Level::error: spdlog::error("{}", diagnostic.message); break;
    }
}

void serve(wipecast::BrokerOptions options) {
    spdlog::set_default_logger(spdlog::stderr_color_mt("broker"));
    spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
    options.on_diagnostic = write_to_log;
    raise_descriptor_limit();
    // The log frees as fast as it allocates, and memory given back to the kernel would only be faulted in again.
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    sigset_t awaited{};
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &awaited, nullptr);

    wipecast::Broker broker(std::move(options));
    spdlog::info("wipecast-broker {} listening on {}, events on {}", wipecast::version(), broker.endpoint(),
                 broker.events_endpoint());
    int received = 0;
    sigwait(&awaited, &received);
    broker.stop();
    spdlog::info("stopped on {}", received == SIGINT ? "SIGINT" : "SIGTERM");
}

}  // namespace

int main(int argc, char** argv) {
    // A log reader that goes away must not take the broker with it.
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    try {
        if (auto options = wipecast::detail::read_flags(argc, argv)) serve(std::move(*options));
        return 0;
    } catch (const wipecast::InvalidInput& error) {
        std::cerr << "wipecast-broker: " << error.what() << '\n';
        return 2;
    } catch (const std::exception& error) {
        std::cerr << "wipecast-broker: " << error.what() << '\n';
        return 1;
    }
}
