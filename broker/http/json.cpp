#include "broker/http/json.hpp"

#include <numeric>
#include <utility>

#include <nlohmann/json.hpp>

#include <wipecast/error.hpp>

#include "lib/json/forms.hpp"
#include "lib/text/utf8.hpp"
#include "lib/wire/guard_checks.hpp"

namespace wipecast::http {

namespace {

using detail::Json;
using detail::json_of;

std::string dumped(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; }

template <typename Item>
Json array_of(const std::vector<Item>& items) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(json_of(item));
    return array;
}

Json json_of_error(const Error& error) { return {{"error", error.what()}, {"code", to_string(error.code())}}; }

/// Reads events as they come, so that a hostile body builds no tree and a key such as 1e5 stays that text.
class EventReader : public nlohmann::json_sax<Json> {
public:
    detail::Submission events;

    bool null() override { return wrong_shape(); }
    bool boolean(bool /*value*/) override { return wrong_shape(); }
    bool binary(binary_t& /*value*/) override { return wrong_shape(); }
    bool number_integer(number_integer_t value) override { return take(std::to_string(value)); }
    bool number_unsigned(number_unsigned_t value) override { return take(std::to_string(value)); }
    bool number_float(number_float_t /*value*/, const string_t& text) override { return take(text); }
    bool string(string_t& text) override { return take(text); }
    bool start_array(std::size_t /*size*/) override {
        return (!in_event_ && !std::exchange(in_array_, true)) || wrong_shape();
    }
    bool end_array() override { return true; }
    bool start_object(std::size_t /*size*/) override { return !std::exchange(in_event_, true) || wrong_shape(); }

    bool key(string_t& name) override {
        for (const char* known : {"entity", "action", "key"}) {
            if (!detail::equal_ignoring_case(name, known)) continue;
            field_ = known;
            if (fields_.contains(field_)) throw InvalidInput(field_ + " is given twice");
            return true;
        }
        throw InvalidInput("unknown field " + detail::quote(name) + "; use entity, action and key");
    }

    bool end_object() override {
        const bool is_reset = detail::equal_ignoring_case(field("action"), "reset");
        if (is_reset && !fields_["key"].empty()) throw InvalidInput("a reset drops every key, and takes none");
        events.add(field("entity"),
                   is_reset ? detail::reset_code : static_cast<std::uint8_t>(parse_action(field("action"))),
                   field("key"));
        fields_.clear();
        in_event_ = false;
        return true;
    }

    bool parse_error(std::size_t byte, const std::string& /*text*/, const Json::exception& /*error*/) override {
        throw InvalidInput("the body is not valid JSON at byte " + std::to_string(byte));
    }

    [[nodiscard]] std::string place() const {
        return in_array_ ? "event " + std::to_string(events.events() + 1) + ": " : "";
    }

private:
    bool take(const std::string& text) {
        if (!in_event_) return wrong_shape();
        fields_[field_] = text;
        return true;
    }
    [[nodiscard]] const std::string& field(const std::string& name) const {
        if (!fields_.contains(name)) throw InvalidInput(name + " is missing");
        return fields_.at(name);
    }
    [[nodiscard]] bool wrong_shape() const {
        throw InvalidInput(in_event_ ? field_ + " must be a string"
                                     : "expected an object with entity, action and key, or an array of them");
    }

    bool in_array_ = false;
    bool in_event_ = false;
    std::string field_;
    std::map<std::string, std::string> fields_;
};

}  // namespace

namespace json {

detail::Submission parse_events(std::string_view body) {
    EventReader reader;
    try {
        // The parser would take a NUL for the end, and drop what follows.
        if (body.find('\0') != std::string_view::npos) throw InvalidInput("the body has a NUL byte; send UTF-8");
        Json::sax_parse(body, &reader);
    } catch (const InvalidInput& error) {
        throw InvalidInput(reader.place() + error.what() + "; nothing was announced", error.code());
    }
    return std::move(reader.events);
}

std::vector<std::string> parse_sync(std::string_view body) {
    if (body.find('\0') != std::string_view::npos) throw InvalidInput("the body has a NUL byte; send UTF-8");
    std::vector<std::string> entities;
    bool has_list = false;
    // The first wrong token ends it, so a hostile body builds no tree.
    const auto take = [&](int depth, Json::parse_event_t event, const Json& token) {
        using Token = Json::parse_event_t;
        if (depth == 0 && (event == Token::object_start || event == Token::object_end)) return true;
        if (depth == 1 && (event == Token::array_start || event == Token::array_end)) return true;
        if (event == Token::key && detail::equal_ignoring_case(token.get<std::string>(), "entities")) {
            if (std::exchange(has_list, true)) throw InvalidInput("entities is given twice");
            return true;
        }
        if (depth != 2 || !token.is_string()) throw InvalidInput(R"(expected a body such as {"entities":["product"]})");
        entities.push_back(token.get<std::string>());
        if (entities.size() > detail::max_entities_per_source) {
            throw InvalidInput("a sync takes at most " + std::to_string(detail::max_entities_per_source) + " entities",
                               Code::over_limit);
        }
        return true;
    };
    try {
        std::ignore = Json::parse(body, take);
    } catch (const Json::parse_error& error) {
        throw InvalidInput("the body is not valid JSON at byte " + std::to_string(error.byte));
    } catch (const Json::out_of_range&) {
        throw InvalidInput("the body has a number where only names of entities belong");
    }
    detail::check_sync(entities);
    return entities;
}

std::string of_error(const Error& error) { return dumped(json_of_error(error)); }

std::string of_status(const Status& status, const detail::SettleTimes& times, const std::string& trouble) {
    Json form = json_of(status);
    // Only the broker's own process knows these three.
    form["broker"]["trouble"] = trouble;
    form["broker"]["settled"] = std::accumulate(times.events.begin(), times.events.end(), std::uint64_t{0});
    form["broker"]["settle_seconds"] = times.total_seconds;
    return dumped(form);
}

std::string of_readiness(BrokerRole role, const std::optional<Error>& error) {
    Json form = error ? json_of_error(*error) : Json{{"status", "ready"}};
    form["role"] = json_of(role);
    return dumped(form);
}

std::string of_failures(const std::vector<Failure>& failures) { return dumped({{"failures", array_of(failures)}}); }

std::string of_events(const std::vector<LoggedEvent>& events) { return dumped({{"events", array_of(events)}}); }

std::string of_findings(const detail::LogFindings& found, const std::string& warning) {
    Json form{{"events", array_of(found.events)}, {"history", detail::id_text(found.history)}};
    if (found.back_to) form["back_to"] = detail::time_text(*found.back_to);
    if (found.before != 0) form["before"] = std::to_string(found.before);
    if (!warning.empty()) form["warning"] = warning;
    return dumped(form);
}

std::string of_receipt(std::size_t events, const HeldReceipt& held, const std::optional<Error>& error) {
    const Receipt& receipt = *held.receipt;
    Json form{{"events", events}, {"state", to_string(receipt.state)}};
    if (error) form.update(json_of_error(*error));
    if (!receipt.settled()) return dumped(form);
    form["applied"] = receipt.applied;
    form["stragglers"] = array_of(receipt.stragglers);
    if (held.stragglers_omitted > 0) form["stragglers_omitted"] = held.stragglers_omitted;
    return dumped(form);
}

std::string of_sync(const HeldReceipt& settled) {
    Json form = detail::json_of_sync(*settled.receipt);
    if (settled.stragglers_omitted > 0) form["stragglers_omitted"] = settled.stragglers_omitted;
    return dumped(form);
}

std::string of_unsettled_sync(Receipt::State state, const Error& error) {
    Json form{{"state", to_string(state)}};
    form.update(json_of_error(error));
    return dumped(form);
}

}  // namespace json

}  // namespace wipecast::http
