#pragma once

#include <mutex>

#include "call.hpp"

namespace wipecast::js {

/// A node's thread in this package. It tells the event loop when there are notices, which Node-API cannot poll for, and
/// it frees the caches and the node, which may take long. Nobody joins it. Its members are for the loop's thread.
class Watcher {
public:
    /// It owns `node` once this has returned. The loop calls `on_notices`, and is not kept alive for that.
    static std::shared_ptr<Watcher> start(napi_env env, napi_value on_notices, wipecast_node* node);

    explicit Watcher(wipecast_node* node);
    ~Watcher();
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    Watcher(Watcher&&) = delete;
    Watcher& operator=(Watcher&&) = delete;

    void keep_loop_alive(napi_env env, bool keep);
    void discard(wipecast_cache* cache);
    /// Has the node closed and freed.
    void stop();

private:
    static void call_loop(napi_env env, napi_value on_notices, void* context, void* data);
    static void forget_loop(napi_env env, void* data, void* hint);
    void run();
    void wake() const;
    void release_loop();

    wipecast_node* node_;
    int wake_descriptor_;
    std::mutex mutex_;
    napi_threadsafe_function loop_ = nullptr;  ///< Null once it is released, or its environment has ended.
    bool told_ = false;                        ///< The loop has yet to take the notices that it was told of.
    bool stopping_ = false;
    std::vector<wipecast_cache*> discarded_;
};

}  // namespace wipecast::js
