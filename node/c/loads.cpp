#include "node/c/loads.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "lib/os/per_process.hpp"
#include "node/c/boundary.hpp"

namespace wipecast::detail {
namespace {

struct NumberedLoads {
    std::mutex mutex;
    std::unordered_map<wipecast_load, std::shared_ptr<Loading>> loads;
};

}  // namespace

wipecast_load LoadNumbers::add(const std::shared_ptr<Loading>& loading) {
    // A forked child counts on, so what it inherited names nothing.
    static std::atomic<wipecast_load> last = 0;
    const wipecast_load number = given_.emplace_back(++last);
    std::shared_ptr<Loading> with_cache(std::make_shared<decltype(std::pair(cache_, loading))>(cache_, loading),
                                        loading.get());
    NumberedLoads& table = per_process<NumberedLoads>();
    const std::lock_guard lock(table.mutex);
    table.loads.emplace(number, std::move(with_cache));
    return number;
}

void LoadNumbers::clear() noexcept {
    if (given_.empty()) return;
    guarded([&] {
        NumberedLoads& table = per_process<NumberedLoads>();
        const std::lock_guard lock(table.mutex);
        for (const wipecast_load number : given_) table.loads.erase(number);
    });
    given_.clear();
}

std::shared_ptr<Loading> LoadNumbers::find(wipecast_load number) {
    if (number == 0) return nullptr;
    NumberedLoads& table = per_process<NumberedLoads>();
    const std::lock_guard lock(table.mutex);
    const auto found = table.loads.find(number);
    return found == table.loads.end() ? nullptr : found->second;
}

}  // namespace wipecast::detail

using namespace wipecast::detail;

wipecast_code wipecast_load_depends_on(wipecast_load load, wipecast_text entity, wipecast_text key) {
    return guarded([&] {
        const std::shared_ptr<Loading> loading = LoadNumbers::find(load);
        if (!loading) return;
        try {
            loading->depends_on(view_of(entity), view_of(key));
        } catch (...) {
            // C lets the caller overlook the error, and the entry would then miss its events.
            loading->adopt({}, {.overlapped = true});
            throw;
        }
    });
}

void wipecast_load_dont_store(wipecast_load load) {
    guarded([&] {
        if (const std::shared_ptr<Loading> loading = LoadNumbers::find(load)) loading->dont_store();
    });
}

void wipecast_load_bytes(wipecast_load load, uint64_t count) {
    guarded([&] {
        // A sum of sizes must not wrap round.
        constexpr std::uint64_t most = std::uint64_t{1} << 53;
        if (const std::shared_ptr<Loading> loading = LoadNumbers::find(load)) loading->set_bytes(std::min(count, most));
    });
}
