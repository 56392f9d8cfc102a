#include "node/c/options.hpp"

#include <cmath>
#include <functional>
#include <map>
#include <variant>

#include <wipecast/error.hpp>
#include <wipecast/keys.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"
#include "node/c/boundary.hpp"

namespace wipecast::detail {

struct Setting {
    std::string name;
    std::variant<std::string, double> value;

    [[nodiscard]] const std::string& text() const {
        const auto* text = std::get_if<std::string>(&value);
        if (text == nullptr) throw InvalidInput(name + " must be a text");
        if (text->find('\0') != std::string::npos) throw InvalidInput(name + " cannot hold a NUL");
        return *text;
    }
    [[nodiscard]] double number() const {
        const auto* number = std::get_if<double>(&value);
        if (number == nullptr || std::isnan(*number)) throw InvalidInput(name + " must be a number");
        if (*number < 0) throw InvalidInput(name + " cannot be negative");
        if (*number > 0x1p53) throw InvalidInput(name + " is beyond 2^53; 0 means no limit", Code::over_limit);
        return *number;
    }
    [[nodiscard]] std::size_t count() const {
        if (number() != std::floor(number())) throw InvalidInput(name + " must be a whole number");
        return static_cast<std::size_t>(number());
    }
    /// Rounded up, since zero would turn the option off.
    [[nodiscard]] Millis time() const { return Millis(static_cast<std::int64_t>(std::ceil(number()))); }
};

}  // namespace wipecast::detail

struct wipecast_options {  // NOLINT(readability-identifier-naming)
    std::vector<wipecast::detail::Setting> settings;
};

namespace wipecast::detail {
namespace {

using Setters = std::map<std::string, std::function<void(const Setting&)>>;

void apply(const wipecast_options* given, const char* owner, const Setters& setters) {
    if (given == nullptr) return;
    for (const Setting& setting : given->settings) {
        if (const auto setter = setters.find(setting.name); setter != setters.end()) {
            setter->second(setting);
            continue;
        }
        std::vector<std::string> known;
        for (const auto& setter : setters) known.push_back(setter.first);
        const std::optional<std::string> nearest = nearest_name(setting.name, known);
        throw InvalidInput(owner + (" has no option " + quote(setting.name)) +
                           (nearest ? "; did you mean " + *nearest + '?' : ""));
    }
}

}  // namespace

Options node_options(const wipecast_options* given) {
    Options options;
    apply(given, "a node",
          {{"broker", [&](const Setting& it) { options.broker = it.text(); }},
           {"name", [&](const Setting& it) { options.name = it.text(); }},
           {"events", [&](const Setting& it) { options.events = it.text(); }},
           {"secret_key", [&](const Setting& it) { options.secret_key = it.text(); }},
           {"broker_key", [&](const Setting& it) { options.broker_key = it.text(); }},
           {"secret_key_file", [&](const Setting& it) { options.secret_key = read_secret_key(it.text()); }},
           {"broker_key_file", [&](const Setting& it) { options.broker_key = read_public_key(it.text()); }},
           {"observer", [&](const Setting& it) { options.observer = it.count() != 0; }},
           {"durable", [&](const Setting& it) { options.durable = it.count() != 0; }},
           {"collapse_after", [&](const Setting& it) { options.collapse_after = it.count(); }},
           {"outbox_events", [&](const Setting& it) { options.outbox_events = it.count(); }},
           {"outbox_bytes", [&](const Setting& it) { options.outbox_bytes = it.count(); }},
           {"inbox_bytes", [&](const Setting& it) { options.inbox_bytes = it.count(); }},
           {"drain_timeout_ms", [&](const Setting& it) { options.drain_timeout = it.time(); }}});
    return options;
}

CacheOptions cache_options(const wipecast_options* given) {
    CacheOptions options;
    apply(given, "a cache",
          {{"depends_on", [&](const Setting& it) { options.depends_on.push_back(it.text()); }},
           {"max_entries", [&](const Setting& it) { options.max_entries = it.count(); }},
           {"max_bytes", [&](const Setting& it) { options.max_bytes = it.count(); }},
           {"max_loads", [&](const Setting& it) { options.max_loads = it.count(); }},
           {"ttl_ms", [&](const Setting& it) { options.ttl = it.time(); }},
           {"ttl_jitter", [&](const Setting& it) { options.ttl_jitter = it.number(); }},
           {"replica_lag_ms", [&](const Setting& it) { options.replica_lag = it.time(); }},
           {"max_stale_ms", [&](const Setting& it) { options.max_stale = it.time(); }}});
    return options;
}

}  // namespace wipecast::detail

using namespace wipecast::detail;

wipecast_code wipecast_options_new(wipecast_options** options) {
    return guarded([&] { *options = new wipecast_options; });
}

wipecast_code wipecast_options_set_text(wipecast_options* options, const char* name, wipecast_text value) {
    return guarded([&] { options->settings.push_back({name, std::string(view_of(value))}); });
}

wipecast_code wipecast_options_set_number(wipecast_options* options, const char* name, double value) {
    return guarded([&] { options->settings.push_back({name, value}); });
}

void wipecast_options_free(wipecast_options* options) { delete options; }
