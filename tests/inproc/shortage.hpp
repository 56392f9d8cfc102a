#pragma once

namespace wipecast::test {

/// Makes `operator new` fail on chosen threads while it lives. It spares libzmq, which aborts when that happens.
/// One at a time, in a program that links shortage.cpp.
class Shortage {
public:
    /// After `successes` allocations, the next `failures` fail. They are those of the threads named `thread` that start
    /// from now on; or, if that is null, those inside `attempt` and `run`.
    Shortage(const char* thread, long successes, long failures);
    ~Shortage();
    Shortage(const Shortage&) = delete;
    Shortage& operator=(const Shortage&) = delete;

    /// Whether any allocation has failed.
    [[nodiscard]] static bool struck();

    /// Calls `work`. False if it throws std::bad_alloc.
    template <typename Work>
    static bool attempt(const Work& work) {
        return run_once([](const void* state) { (*static_cast<const Work*>(state))(); }, &work);
    }
    /// Calls `work` until it does not.
    template <typename Work>
    static void run(const Work& work) {
        while (!attempt(work)) {
        }
    }

private:
    static bool run_once(void (*call)(const void*), const void* state);
};

}  // namespace wipecast::test
