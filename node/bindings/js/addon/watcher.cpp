#include "watcher.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

namespace wipecast::js {

std::shared_ptr<Watcher> Watcher::start(napi_env env, napi_value on_notices, wipecast_node* node) {
    auto watcher = std::make_shared<Watcher>(node);
    auto loops_share = std::make_unique<std::shared_ptr<Watcher>>(watcher);
    napi_value name = nullptr;
    check(napi_create_string_utf8(env, "wipecast", NAPI_AUTO_LENGTH, &name));
    check(napi_create_threadsafe_function(env, on_notices, nullptr, name, 0, 1, loops_share.get(), forget_loop,
                                          watcher.get(), call_loop, &watcher->loop_));
    std::ignore = loops_share.release();
    try {
        watcher->keep_loop_alive(env, false);
        std::thread([watcher] { watcher->run(); }).detach();
    } catch (...) {
        watcher->release_loop();
        throw;
    }
    return watcher;
}

Watcher::Watcher(wipecast_node* node) : node_(node), wake_descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (wake_descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot open a descriptor");
}

Watcher::~Watcher() { close(wake_descriptor_); }

void Watcher::keep_loop_alive(napi_env env, bool keep) {
    const std::lock_guard lock(mutex_);
    if (loop_ == nullptr) return;
    check(keep ? napi_ref_threadsafe_function(env, loop_) : napi_unref_threadsafe_function(env, loop_));
}

void Watcher::discard(wipecast_cache* cache) {
    try {
        const std::lock_guard lock(mutex_);
        discarded_.push_back(cache);
        wake();
    } catch (const std::bad_alloc&) {
        wipecast_cache_free(cache);
    }
}

void Watcher::stop() {
    release_loop();
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    wake();
}

void Watcher::release_loop() {
    const std::lock_guard lock(mutex_);
    if (loop_ != nullptr) napi_release_threadsafe_function(std::exchange(loop_, nullptr), napi_tsfn_release);
}

void Watcher::wake() const { eventfd_write(wake_descriptor_, 1); }

void Watcher::call_loop(napi_env env, napi_value on_notices, void* context, void* /*data*/) {
    // Without an environment, Node.js is only emptying its queue, and the watcher may be gone.
    if (env == nullptr) return;
    napi_value receiver = nullptr;
    napi_get_undefined(env, &receiver);
    napi_call_function(env, receiver, on_notices, 0, nullptr, nullptr);

    auto& watcher = *static_cast<Watcher*>(context);
    const std::lock_guard lock(watcher.mutex_);
    watcher.told_ = false;
    watcher.wake();
}

void Watcher::forget_loop(napi_env /*env*/, void* data, void* /*hint*/) {
    const std::unique_ptr<std::shared_ptr<Watcher>> share(static_cast<std::shared_ptr<Watcher>*>(data));
    const std::lock_guard lock((*share)->mutex_);
    (*share)->loop_ = nullptr;
}

void Watcher::run() {
    pthread_setname_np(pthread_self(), "wipecast-js");
    std::array<pollfd, 2> watched{{{wake_descriptor_, POLLIN, 0}, {wipecast_node_descriptor(node_), POLLIN, 0}}};
    bool told = false;
    for (bool stopping = false; !stopping;) {
        if (poll(watched.data(), told ? 1 : 2, -1) <= 0) continue;
        eventfd_t wakes = 0;
        if (watched[0].revents != 0) eventfd_read(wake_descriptor_, &wakes);

        std::vector<wipecast_cache*> discarded;
        {
            const std::lock_guard lock(mutex_);
            if (!told && watched[1].revents != 0) {
                told_ = true;
                if (loop_ != nullptr &&
                    napi_call_threadsafe_function(loop_, nullptr, napi_tsfn_nonblocking) == napi_closing) {
                    loop_ = nullptr;
                }
            }
            told = told_;
            stopping = stopping_;
            discarded.swap(discarded_);
        }
        for (wipecast_cache* cache : discarded) wipecast_cache_free(cache);
    }
    wipecast_node_free(node_);
}

}  // namespace wipecast::js
