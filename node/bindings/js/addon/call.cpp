#include "call.hpp"

namespace wipecast::js {

namespace {

/// If JavaScript has thrown already, or its worker is being terminated, these calls fail, and nothing more is to be
/// done.
void throw_error(napi_env env, wipecast_code code, const char* message) {
    void* error_class = nullptr;
    napi_value constructor = nullptr;
    napi_value error = nullptr;
    std::array<napi_value, 2> arguments{};
    if (napi_get_instance_data(env, &error_class) == napi_ok &&
        napi_get_reference_value(env, static_cast<napi_ref>(error_class), &constructor) == napi_ok &&
        napi_create_string_utf8(env, wipecast_code_name(code), NAPI_AUTO_LENGTH, arguments.data()) == napi_ok &&
        napi_create_string_utf8(env, message, NAPI_AUTO_LENGTH, &arguments[1]) == napi_ok &&
        napi_new_instance(env, constructor, arguments.size(), arguments.data(), &error) == napi_ok) {
        napi_throw(env, error);
    }
}

napi_value enter(napi_env env, napi_callback_info info) {
    try {
        void* function = nullptr;
        check(napi_get_cb_info(env, info, nullptr, nullptr, nullptr, &function));
        return reinterpret_cast<Function>(function)(Call(env, info));
    } catch (const Failure& failure) {
        throw_error(env, failure.code(), failure.what());
    } catch (const std::exception& shortage) {
        throw_error(env, WIPECAST_UNAVAILABLE, shortage.what());
    }
    return nullptr;
}

napi_value set_error_class(const Call& call) {
    napi_ref error_class = nullptr;
    check(napi_create_reference(call.env(), call.at(0), 1, &error_class));
    check(napi_set_instance_data(call.env(), error_class, nullptr, nullptr));
    return nullptr;
}

}  // namespace

void check(wipecast_code code) {
    if (code == WIPECAST_OK) return;
    const wipecast_text why = wipecast_last_error();
    throw Failure(code, {why.data, why.size});
}

void check(napi_status status) {
    if (status != napi_ok) throw Failure(WIPECAST_INTERNAL, "Node-API failed with status " + std::to_string(status));
}

std::vector<wipecast_text> texts_of(const std::vector<std::string>& texts) {
    std::vector<wipecast_text> result;
    result.reserve(texts.size());
    for (const std::string& text : texts) result.push_back(text_of(text));
    return result;
}

Call::Call(napi_env env, napi_callback_info info) : env_(env) {
    std::size_t count = arguments_.size();
    check(napi_get_cb_info(env, info, &count, arguments_.data(), nullptr, nullptr));
}

bool Call::is(std::size_t index, napi_valuetype type) const {
    napi_valuetype actual = napi_undefined;
    check(napi_typeof(env_, at(index), &actual));
    return actual == type;
}

double Call::number(std::size_t index) const {
    double result = 0;
    check(napi_get_value_double(env_, at(index), &result));
    return result;
}

std::int64_t Call::integer(std::size_t index) const {
    std::int64_t result = 0;
    check(napi_get_value_int64(env_, at(index), &result));
    return result;
}

std::uint64_t Call::bigint(std::size_t index) const {
    std::uint64_t result = 0;
    bool lossless = false;
    check(napi_get_value_bigint_uint64(env_, at(index), &result, &lossless));
    return result;
}

bool Call::boolean(std::size_t index) const {
    bool result = false;
    check(napi_get_value_bool(env_, at(index), &result));
    return result;
}

std::string Call::text(napi_value value) const {
    std::size_t size = 0;
    check(napi_get_value_string_utf8(env_, value, nullptr, 0, &size));
    std::string result(size, '\0');
    check(napi_get_value_string_utf8(env_, value, result.data(), size + 1, &size));
    return result;
}

std::vector<napi_value> Call::items(napi_value array) const {
    std::uint32_t count = 0;
    check(napi_get_array_length(env_, array, &count));
    std::vector<napi_value> result(count);
    for (std::uint32_t index = 0; index < count; ++index) check(napi_get_element(env_, array, index, &result[index]));
    return result;
}

std::vector<std::string> Call::texts(std::size_t index) const {
    std::vector<std::string> result;
    for (napi_value item : items(at(index))) result.push_back(text(item));
    return result;
}

Owned<wipecast_options, wipecast_options_free> Call::options(std::size_t index) const {
    wipecast_options* made = nullptr;
    check(wipecast_options_new(&made));
    Owned<wipecast_options, wipecast_options_free> result(made);
    for (napi_value setting : items(at(index))) {
        const std::vector<napi_value> pair = items(setting);
        const std::string name = text(pair.at(0));
        if (double value = 0; napi_get_value_double(env_, pair.at(1), &value) == napi_ok) {
            check(wipecast_options_set_number(made, name.c_str(), value));
        } else {
            check(wipecast_options_set_text(made, name.c_str(), text_of(text(pair.at(1)))));
        }
    }
    return result;
}

napi_value Call::make_number(std::uint64_t number) const {
    napi_value result = nullptr;
    check(napi_create_double(env_, static_cast<double>(number), &result));
    return result;
}

napi_value Call::make_bigint(std::uint64_t number) const {
    napi_value result = nullptr;
    check(napi_create_bigint_uint64(env_, number, &result));
    return result;
}

napi_value Call::make_boolean(bool truth) const {
    napi_value result = nullptr;
    check(napi_get_boolean(env_, truth, &result));
    return result;
}

napi_value Call::make_text(wipecast_text text) const {
    napi_value result = nullptr;
    check(napi_create_string_utf8(env_, text.size == 0 ? "" : text.data, text.size, &result));
    return result;
}

napi_value Call::make_code(wipecast_code code) const { return make_text(text_of(wipecast_code_name(code))); }

napi_value Call::make_array(const std::vector<napi_value>& items) const {
    napi_value result = nullptr;
    check(napi_create_array_with_length(env_, items.size(), &result));
    std::uint32_t index = 0;
    for (napi_value item : items) check(napi_set_element(env_, result, index++, item));
    return result;
}

napi_value Call::make_object(std::initializer_list<std::pair<const char*, napi_value>> fields) const {
    napi_value result = nullptr;
    check(napi_create_object(env_, &result));
    for (const auto& [name, value] : fields) {
        if (value != nullptr) check(napi_set_named_property(env_, result, name, value));
    }
    return result;
}

void define(napi_env env, napi_value exports, const char* name, Function function) {
    napi_value value = nullptr;
    check(napi_create_function(env, name, NAPI_AUTO_LENGTH, enter, reinterpret_cast<void*>(function), &value));
    check(napi_set_named_property(env, exports, name, value));
}

void define_errors(napi_env env, napi_value exports) { define(env, exports, "setErrorClass", set_error_class); }

}  // namespace wipecast::js
