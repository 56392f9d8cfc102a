#include "tests/faults/late_library.hpp"

namespace wipecast::test {
namespace {

struct LateAction {
    LateAction() = default;
    ~LateAction() {
        if (action != nullptr) action();
    }
    LateAction(const LateAction&) = delete;
    LateAction& operator=(const LateAction&) = delete;
    void (*action)() = nullptr;
} late;

}  // namespace

void call_when_library_unloads(void (*action)()) { late.action = action; }

}  // namespace wipecast::test
