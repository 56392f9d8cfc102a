#include "tests/inproc/shortage.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <string_view>

namespace wipecast::test {
namespace {

std::atomic<long> shortages = 0;
std::atomic<const char*> short_thread = nullptr;
std::atomic<long> successes_left = 0;
std::atomic<long> failures_left = 0;
std::atomic<bool> has_struck = false;
thread_local bool inside_run = false;

bool is_short_here() {
    thread_local const long began_in = shortages;
    if (failures_left <= 0) return false;
    const char* const wanted = short_thread;
    if (wanted == nullptr) return inside_run;
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return began_in == shortages && std::string_view(name.data()) == wanted;
}

bool is_inside_libzmq() {
    std::array<void*, 24> frames{};
    const int count = backtrace(frames.data(), static_cast<int>(frames.size()));
    return std::any_of(frames.begin(), frames.begin() + count, [](const void* frame) {
        Dl_info object{};
        return dladdr(frame, &object) != 0 &&
               std::string_view(object.dli_fname).find("libzmq") != std::string_view::npos;
    });
}

void* allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t)) noexcept {
    if (is_short_here() && successes_left-- <= 0 && !is_inside_libzmq()) {
        --failures_left;
        has_struck = true;
        return nullptr;
    }
    return std::aligned_alloc(alignment, std::max<std::size_t>(size, 1));
}

}  // namespace

Shortage::Shortage(const char* thread, long successes, long failures) {
    ++shortages;
    has_struck = false;
    short_thread = thread;
    successes_left = successes;
    failures_left = failures;
}

Shortage::~Shortage() { failures_left = 0; }

bool Shortage::struck() { return has_struck; }

bool Shortage::run_once(void (*call)(const void*), const void* state) {
    inside_run = true;
    bool done = true;
    try {
        call(state);
    } catch (const std::bad_alloc&) {
        done = false;
    }
    inside_run = false;
    return done;
}

}  // namespace wipecast::test

// NOLINTBEGIN(*-no-malloc)
void* operator new(std::size_t size) {
    if (void* memory = wipecast::test::allocate(size)) return memory;
    throw std::bad_alloc();
}
void* operator new(std::size_t size, std::align_val_t alignment) {
    if (void* memory = wipecast::test::allocate(size, static_cast<std::size_t>(alignment))) return memory;
    throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return wipecast::test::allocate(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept { std::free(memory); }
// NOLINTEND(*-no-malloc)
