#pragma once

#include <memory>
#include <utility>

#include <wipecast/detail/current_load.hpp>

#include "node/cache/loading.hpp"

namespace wipecast::detail {

/// Marks the time that this thread spends in a blocking loader, in a step of a coroutine, or in a lookup's callback,
/// which belongs to no load.
class LoaderFrame {
public:
    /// Null for a callback.
    explicit LoaderFrame(Loading* loading) : loading_(loading), outer_(std::exchange(innermost, this)) {}
    explicit LoaderFrame(CurrentLoad& current) : current_(&current), outer_(std::exchange(innermost, this)) {}
    ~LoaderFrame() { innermost = outer_; }
    LoaderFrame(const LoaderFrame&) = delete;
    LoaderFrame& operator=(const LoaderFrame&) = delete;

    [[nodiscard]] static bool any() { return innermost != nullptr; }
    [[nodiscard]] static bool inside_callback() {
        const LoaderFrame* frame = innermost;
        while (frame != nullptr && (frame->loading_ != nullptr || frame->current_ != nullptr)) frame = frame->outer_;
        return frame != nullptr;
    }
    /// The load that a read is nested in: the one that it names, or else this thread's.
    [[nodiscard]] static std::shared_ptr<Loading> parent(Load* named) {
        const auto share = [](Load* load) {
            return load != nullptr ? static_cast<Loading*>(load)->shared_from_this() : nullptr;
        };
        if (named != nullptr || !any()) return share(named);
        return innermost->current_ != nullptr ? innermost->current_->visit(share) : share(innermost->loading_);
    }

private:
    static inline thread_local const LoaderFrame* innermost = nullptr;
    Loading* loading_ = nullptr;
    CurrentLoad* current_ = nullptr;
    const LoaderFrame* outer_;
};

}  // namespace wipecast::detail
