#include <wipecast/load.hpp>

#include "node/cache/cache_core.hpp"
#include "node/cache/loading.hpp"
#include "node/runtime/loader_frame.hpp"

namespace wipecast {

void Load::depends_on(std::string_view entity, std::string_view key) {
    auto& loading = static_cast<detail::Loading&>(*this);
    const detail::PairHash pair = loading.cache->dependency(entity, key);
    loading.adopt({&pair, 1}, {});
}

void Load::dont_store() { static_cast<detail::Loading&>(*this).adopt({}, {.may_store = false}); }

void Load::bytes(std::size_t count) { static_cast<detail::Loading&>(*this).set_bytes(count); }

void detail::CurrentLoad::run(const std::function<void()>& work) {
    const LoaderFrame frame(*this);
    work();
}

}  // namespace wipecast
