#pragma once

#include <cstddef>

namespace wipecast::test {

/// While it lives, `operator new` throws std::bad_alloc on this thread: once, after `allowed` calls; or with `for_good`
/// from then on. A program that uses it is built with failing_allocations.cpp, which replaces that operator.
class FailingAllocations {
public:
    FailingAllocations(std::size_t allowed, bool for_good);
    ~FailingAllocations();
    FailingAllocations(const FailingAllocations&) = delete;
    FailingAllocations& operator=(const FailingAllocations&) = delete;

    [[nodiscard]] bool struck() const { return struck_; }
    /// For the operator.
    [[nodiscard]] static bool next_fails();

private:
    std::size_t allowed_;
    bool for_good_;
    bool struck_ = false;
};

}  // namespace wipecast::test
