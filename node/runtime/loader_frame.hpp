#pragma once

#include <memory>
#include <utility>

#include "node/cache/loading.hpp"

namespace wipecast::detail {

/// Marks the time that this thread spends in a blocking loader, or in a lookup's callback, which belongs to no load.
class LoaderFrame {
public:
    /// Null for a callback.
    explicit LoaderFrame(Loading* loading) : loading_(loading), outer_(std::exchange(innermost, this)) {}
    ~LoaderFrame() { innermost = outer_; }
    LoaderFrame(const LoaderFrame&) = delete;
    LoaderFrame& operator=(const LoaderFrame&) = delete;

    [[nodiscard]] static bool any() { return innermost != nullptr; }
    [[nodiscard]] static bool inside_callback() {
        const LoaderFrame* frame = innermost;
        while (frame != nullptr && frame->loading_ != nullptr) frame = frame->outer_;
        return frame != nullptr;
    }
    /// The load that a read is nested in: the one that it names, or else this thread's.
    [[nodiscard]] static std::shared_ptr<Loading> parent(Load* named) {
        Loading* loading = named == nullptr && any() ? innermost->loading_ : static_cast<Loading*>(named);
        return loading != nullptr ? loading->shared_from_this() : nullptr;
    }

private:
    static inline thread_local const LoaderFrame* innermost = nullptr;
    Loading* loading_;
    const LoaderFrame* outer_;
};

}  // namespace wipecast::detail
