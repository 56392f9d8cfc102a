#include "tests/support/failing_allocations.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace wipecast::test {
namespace {

thread_local FailingAllocations* current = nullptr;

void* allocate(std::size_t size, std::size_t alignment) {
    void* memory = nullptr;
    if (FailingAllocations::next_fails() || posix_memalign(&memory, alignment, std::max<std::size_t>(size, 1)) != 0) {
        throw std::bad_alloc();
    }
    return memory;
}

}  // namespace

FailingAllocations::FailingAllocations(std::size_t allowed, bool for_good) : allowed_(allowed), for_good_(for_good) {
    current = this;
}

FailingAllocations::~FailingAllocations() { current = nullptr; }

bool FailingAllocations::next_fails() {
    if (current == nullptr || (current->struck_ && !current->for_good_)) return false;
    if (current->allowed_ > 0) {
        --current->allowed_;
        return false;
    }
    current->struck_ = true;
    return true;
}

}  // namespace wipecast::test

// A sanitizer has its own form of each operator, so none may be left to call another.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t size) { return wipecast::test::allocate(size, alignof(std::max_align_t)); }
void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
    return wipecast::test::allocate(size, static_cast<std::size_t>(alignment));
}
void* operator new[](std::size_t size, std::align_val_t alignment) { return operator new(size, alignment); }
// libzmq uses these, and aborts if they fail.
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void* operator new[](std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept {
    void* memory = nullptr;
    return posix_memalign(&memory, static_cast<std::size_t>(alignment), size) == 0 ? memory : nullptr;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete[](void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
