#include "broker/program/reload.hpp"

#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include <spdlog/spdlog.h>

#include <wipecast/text.hpp>

#include "broker/program/toml_files.hpp"
#include "lib/text/counting.hpp"
#include "lib/text/pattern_warning.hpp"
#include "lib/text/text_file.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

void reload_allow_list(BrokerDriver& broker, const std::string& path) {
    try {
        const std::vector<AllowedKey> allowed = read_allow_list(path);
        broker.set_allowed_keys(allowed);
        spdlog::info("reloaded the allow-list: {} key(s)", allowed.size());
    } catch (const Error& error) {
        spdlog::error("keeping the old allow-list: {}", error.what());
    }
}

/// Nothing else would show that a promise has been withdrawn, since the caches go on serving.
void warn_of_dropped(const std::vector<Guard>& before, const std::vector<Guard>& after) {
    std::set<std::pair<std::string_view, std::string_view>> kept;
    for (const Guard& guard : after) {
        for (const std::string& entity : guard.entities) kept.emplace(guard.source, entity);
    }
    for (const Guard& guard : before) {
        for (const std::string& entity : guard.entities) {
            if (!kept.emplace(guard.source, entity).second) continue;
            spdlog::warn("{} is no longer guarded by source {}", quote(entity), quote(guard.source));
        }
    }
}

void reload_guards(BrokerDriver& broker, Config& config) {
    try {
        // A pipe that has been read once would pass for a file without guards.
        if (std::error_code unknown; std::filesystem::is_other(config.file, unknown)) {
            throw InvalidInput(printable(config.file) + " is not a regular file, so it cannot be read again");
        }
        Config read;
        apply_config_file(read_text_file(config.file), config.file, read);
        broker.set_guards(read.broker.guards);
        warn_of_patterns(read.broker.guards, config.file);
        warn_of_dropped(config.broker.guards, read.broker.guards);
        config.broker.guards = std::move(read.broker.guards);
        log_guards(config.broker.guards);
        spdlog::info("reloaded the guards: {}; other settings need a restart",
                     counted(config.broker.guards.size(), "source"));
    } catch (const Error& error) {
        spdlog::error("keeping the old guards: {}", error.what());
    }
}

}  // namespace

std::vector<AllowedKey> read_allow_list(const std::string& path) {
    std::vector<AllowedKey> allowed = parse_allow_list(read_text_file(path), path);
    for (const AllowedKey& key : allowed) {
        for (const std::string& entity : key.entities) {
            if (const auto warning = pattern_warning(entity)) {
                spdlog::warn("{}, key {}: {}", printable(path), quote(key.name), *warning);
            }
        }
    }
    return allowed;
}

void warn_of_patterns(const std::vector<Guard>& guards, const std::string& path) {
    for (const Guard& guard : guards) {
        for (const std::string& entity : guard.entities) {
            if (!pattern_warning(entity)) continue;
            spdlog::warn(
                "{}, guard of {}: a guard takes no patterns, so {} guards only an entity of that very name; "
                "name each entity",
                printable(path), quote(guard.source), quote(entity));
        }
    }
}

void log_guards(const std::vector<Guard>& guards) {
    for (const Guard& guard : guards) {
        const std::size_t count = guard.entities.size();
        spdlog::info("source {} guards {}{}, with max-lag {}", quote(guard.source), quote(guard.entities.front()),
                     count == 1 ? "" : " and " + grouped(count - 1) + " more", format_duration(guard.max_lag));
    }
}

void reload(BrokerDriver& broker, Config& config) {
    if (!config.allow_file.empty()) reload_allow_list(broker, config.allow_file);
    if (!config.file.empty()) reload_guards(broker, config);
    if (config.allow_file.empty() && config.file.empty()) {
        spdlog::info("SIGHUP reloads the allow-list, and there is none; nor is there a --config with guards");
    }
}

}  // namespace wipecast::detail
