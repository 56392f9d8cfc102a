#include "call.hpp"

// src/native.ts declares what this defines.
NAPI_MODULE_INIT() {
    try {
        wipecast::js::define_errors(env, exports);
        wipecast::js::define_nodes(env, exports);
        wipecast::js::define_caches(env, exports);
    } catch (const std::exception& error) {
        napi_throw_error(env, nullptr, error.what());
    }
    return exports;
}
