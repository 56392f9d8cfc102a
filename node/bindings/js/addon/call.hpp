#pragma once

#include <node_api.h>

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/wipecast.h>

namespace wipecast::js {

/// Becomes a WipecastError in JavaScript.
class Failure : public std::runtime_error {
public:
    Failure(wipecast_code code, const std::string& message) : std::runtime_error(message), code_(code) {}
    [[nodiscard]] wipecast_code code() const { return code_; }

private:
    wipecast_code code_;
};

/// Each throws Failure unless all went well.
void check(wipecast_code code);
void check(napi_status status);

inline wipecast_text text_of(std::string_view text) { return {text.data(), text.size()}; }
std::vector<wipecast_text> texts_of(const std::vector<std::string>& texts);

template <auto Free>
struct Freer {
    void operator()(auto* handle) const { Free(handle); }
};
template <typename Handle, auto Free>
using Owned = std::unique_ptr<Handle, Freer<Free>>;

/// One call from JavaScript: it reads the arguments, whose types the package has checked, and makes the result.
class Call {
public:
    Call(napi_env env, napi_callback_info info);

    [[nodiscard]] napi_env env() const { return env_; }
    [[nodiscard]] napi_value at(std::size_t index) const { return arguments_.at(index); }
    [[nodiscard]] bool is(std::size_t index, napi_valuetype type) const;
    [[nodiscard]] double number(std::size_t index) const;
    [[nodiscard]] std::int64_t integer(std::size_t index) const;
    [[nodiscard]] std::uint64_t bigint(std::size_t index) const;
    [[nodiscard]] bool boolean(std::size_t index) const;
    [[nodiscard]] std::string text(std::size_t index) const { return text(at(index)); }
    [[nodiscard]] std::vector<std::string> texts(std::size_t index) const;
    /// From an array of [name, string or number].
    [[nodiscard]] Owned<wipecast_options, wipecast_options_free> options(std::size_t index) const;
    /// What `make_external` was given.
    template <typename T>
    [[nodiscard]] T& external(std::size_t index) const {
        void* data = nullptr;
        check(napi_get_value_external(env_, at(index), &data));
        return *static_cast<T*>(data);
    }

    [[nodiscard]] napi_value make_number(std::uint64_t number) const;
    [[nodiscard]] napi_value make_bigint(std::uint64_t number) const;
    [[nodiscard]] napi_value make_boolean(bool truth) const;
    [[nodiscard]] napi_value make_text(wipecast_text text) const;
    [[nodiscard]] napi_value make_code(wipecast_code code) const;
    [[nodiscard]] napi_value make_array(const std::vector<napi_value>& items) const;
    [[nodiscard]] napi_value make_object(std::initializer_list<std::pair<const char*, napi_value>> fields) const;
    /// The garbage collector destroys it, on the loop's thread, so its destructor must not wait.
    template <typename T>
    [[nodiscard]] napi_value make_external(T value) const {
        auto owned = std::make_unique<T>(std::move(value));
        napi_value result = nullptr;
        check(napi_create_external(env_, owned.get(), destroy<T>, nullptr, &result));
        std::ignore = owned.release();
        return result;
    }

    template <typename T>
    static void destroy(napi_env /*env*/, void* data, void* /*hint*/) {
        delete static_cast<T*>(data);
    }

private:
    [[nodiscard]] std::string text(napi_value value) const;
    [[nodiscard]] std::vector<napi_value> items(napi_value array) const;

    napi_env env_;
    std::array<napi_value, 7> arguments_{};
};

/// A function of the addon. Null stands for `undefined`.
using Function = napi_value (*)(const Call&);
void define(napi_env env, napi_value exports, const char* name, Function function);

void define_errors(napi_env env, napi_value exports);
void define_nodes(napi_env env, napi_value exports);
void define_caches(napi_env env, napi_value exports);

}  // namespace wipecast::js
