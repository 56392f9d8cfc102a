#include "broker/program/toml_files.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <toml++/toml.h>

#include <wipecast/text.hpp>

#include "broker/runtime/checks.hpp"
#include "lib/text/utf8.hpp"
#include "lib/wire/guard_checks.hpp"

namespace wipecast::detail {

namespace {

std::string place_of(const std::string& path, const toml::source_region& source) {
    return printable(path) + ", line " + std::to_string(source.begin.line);
}

toml::table parse_toml(std::string_view text, const std::string& path) {
    // toml++ recurses once for each part of a dotted key, without a limit.
    std::size_t line = 1;
    std::size_t dots = 0;
    for (const char byte : text) {
        line += byte == '\n' ? 1 : 0;
        dots = byte == '\n' ? 0 : dots + (byte == '.' ? 1 : 0);
        if (dots > 1000)
            throw InvalidInput(printable(path) + ", line " + std::to_string(line) + " is too long", Code::over_limit);
    }
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        // The description would quote the start of the key.
        if (text.starts_with("secret ") || text.find("\nsecret ") != std::string_view::npos) {
            throw InvalidInput(printable(path) + " is a secret key file, and TOML is needed here");
        }
        throw InvalidInput(place_of(path, error.source()) + ": " + printable(error.description()) +
                           "; text, times and sizes go in quotes, as in lease = \"3s\"");
    }
}

/// Which of `known` this is, whatever its letter case, and with _ for -.
std::string known_name(std::string_view written, const std::vector<std::string>& known, const std::string& kind,
                       const std::string& place) {
    std::string name(written);
    std::ranges::replace(name, '_', '-');
    for (const std::string& candidate : known) {
        if (equal_ignoring_case(name, candidate)) return candidate;
    }
    std::string advice = "; use one of";
    for (const std::string& candidate : known) advice += (&candidate == known.data() ? " " : ", ") + candidate;
    if (const auto nearest = nearest_name(name, known)) advice = "; did you mean " + *nearest + "?";
    throw InvalidInput(place + ": unknown " + kind + ' ' + quote(written) + advice);
}

/// Calls `take` with the known name, the value and the place of each entry, in the order of their lines.
template <typename Take>
void for_each_entry(const toml::table& table, const std::vector<std::string>& known, const std::string& path,
                    const Take& take) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, value] : table) entries.emplace_back(&key, &value);
    std::ranges::sort(entries, {}, [](const auto& entry) { return entry.first->source().begin.line; });
    std::set<std::string> seen;
    for (const auto& [key, value] : entries) {
        const std::string place = place_of(path, key->source());
        const std::string name = known_name(key->str(), known, "key", place);
        if (!seen.insert(name).second) throw InvalidInput(place + ": " + name + " is given twice");
        take(name, *value, place + ": " + name);
    }
}

std::string text_in(const toml::node& value, const std::string& place) {
    if (const auto* text = value.as_string()) return text->get();
    if (const auto* number = value.as_integer()) return std::to_string(number->get());
    if (const auto* on = value.as_boolean()) return on->get() ? "true" : "false";
    throw InvalidInput(place + ": the value must be text in quotes, a whole number, true or false");
}

bool names_a_file(const Setting& setting, const std::string& text) {
    if (text.empty()) return false;
    return setting.kind == "FILE" ||
           (setting.kind == "STORE" && !equal_ignoring_case(text, "memory") && text.find("://") == std::string::npos);
}

std::vector<std::string> entities_in(const toml::node& value, const std::string& place) {
    const toml::array* list = value.as_array();
    // An empty list would read as "none" and act as "any".
    if (list == nullptr || list->empty()) throw InvalidInput(place + ": list at least one, as in [\"cube\"]");
    std::vector<std::string> entities;
    for (const toml::node& entity : *list) entities.push_back(text_in(entity, place));
    return entities;
}

AllowedKey allowed_key_in(const toml::table& table, const std::string& path) {
    AllowedKey key;
    std::set<std::string> missing{"name", "public", "role"};
    const auto take = [&](const std::string& name, const toml::node& value, const std::string& place) {
        missing.erase(name);
        if (name == "name") key.name = text_in(value, place);
        if (name == "public") key.public_key = text_in(value, place);
        if (name == "entities") key.entities = entities_in(value, place);
        if (name != "role") return;
        const std::string role = known_name(text_in(value, place), {"listen", "announce", "admin"}, "role", place);
        if (role != "listen") key.role = role == "admin" ? Role::admin : Role::announce;
    };
    for_each_entry(table, {"name", "public", "role", "entities"}, path, take);
    try {
        if (!missing.empty()) throw InvalidInput("this [[key]] lacks " + quote(*missing.begin()));
        check_allowed_key(key);
    } catch (const InvalidInput& error) {
        throw InvalidInput(place_of(path, table.source()) + ": " + error.what(), error.code());
    }
    return key;
}

/// Runs `check`, and begins its error with `place`.
template <typename Check>
void check_at(const std::string& place, const Check& check) {
    try {
        check();
    } catch (const InvalidInput& error) {
        throw InvalidInput(place + ": " + error.what(), error.code());
    }
}

/// In TOML, a line added at the end of the file belongs to the last table.
void refuse_settings_in(const toml::table& guard, const std::string& path) {
    for (const auto& [key, value] : guard) {
        if (std::ranges::count(all_settings(), key.str(), &Setting::name) == 0) continue;
        throw InvalidInput(place_of(path, key.source()) + ": " + std::string(key.str()) +
                           " is no part of a guard; move it above the first [[guard]]");
    }
}

Guard guard_in(const toml::table& table, const std::string& path) {
    refuse_settings_in(table, path);
    Guard guard;
    std::set<std::string> missing{"source", "entities"};
    std::string lag_place;
    std::chrono::milliseconds max_lag = guard.max_lag;
    const auto take = [&](const std::string& name, const toml::node& value, const std::string& place) {
        missing.erase(name);
        if (name == "source") {
            guard.source = text_in(value, place);
            check_at(place, [&] { check_source_name(guard.source); });
        } else if (name == "entities") {
            guard.entities = entities_in(value, place);
            check_at(place, [&] { std::ranges::for_each(guard.entities, check_guardable); });
        } else {
            const std::string text = text_in(value, place);
            check_at(lag_place = place, [&] { max_lag = parse_duration(text); });
        }
    };
    for_each_entry(table, {"source", "entities", "max-lag"}, path, take);
    check_at(place_of(path, table.source()), [&] {
        if (!missing.empty()) throw InvalidInput("this [[guard]] lacks " + quote(*missing.begin()));
        check_guard(guard);
    });
    guard.max_lag = max_lag;  // Only now, so that an error in it names its own line.
    check_at(lag_place, [&] { check_guard(guard); });
    return guard;
}

std::vector<Guard> guards_in(const toml::node& value, const std::string& place, const std::string& path) {
    if (!value.is_array_of_tables()) throw InvalidInput(place + ": begin each entry with [[guard]]");
    std::vector<Guard> guards;
    for (const toml::node& entry : *value.as_array()) {
        guards.push_back(guard_in(*entry.as_table(), path));
        check_at(place_of(path, entry.source()), [&] { check_guards(guards); });
    }
    return guards;
}

}  // namespace

void apply_config_file(std::string_view text, const std::string& path, Config& config) {
    std::vector<std::string> names;
    for (const Setting& setting : all_settings()) names.push_back(setting.name);
    names.emplace_back("guard");
    const auto take = [&](const std::string& name, const toml::node& value, const std::string& place) {
        if (name == "guard") {
            config.broker.guards = guards_in(value, place, path);
            return;
        }
        if (name == "new-history")
            throw InvalidInput(place + ": it would reset every node at each start; use the flag");
        const Setting& setting = *std::ranges::find(all_settings(), name, &Setting::name);
        std::string given = text_in(value, place);
        if (names_a_file(setting, given)) given = std::filesystem::path(path).parent_path() / given;
        setting.apply(config, given, place);
    };
    for_each_entry(parse_toml(text, path), names, path, take);
}

std::vector<AllowedKey> parse_allow_list(std::string_view text, const std::string& path) {
    std::vector<AllowedKey> allowed;
    const auto take = [&](const std::string& /*name*/, const toml::node& value, const std::string& place) {
        if (!value.is_array_of_tables()) throw InvalidInput(place + ": begin each entry with [[key]]");
        for (const toml::node& entry : *value.as_array()) allowed.push_back(allowed_key_in(*entry.as_table(), path));
    };
    for_each_entry(parse_toml(text, path), {"key"}, path, take);
    try {
        check_allowed_keys(allowed);
    } catch (const InvalidInput& error) {
        throw InvalidInput(printable(path) + ": " + error.what(), error.code());
    }
    return allowed;
}

}  // namespace wipecast::detail
