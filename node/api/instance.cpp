#include <map>
#include <mutex>

#include <wipecast/broadcaster.hpp>

#include "node/runtime/node.hpp"

namespace wipecast {

std::shared_ptr<Broadcaster> Broadcaster::instance(const Options& options) {
    static std::mutex mutex;
    static std::map<std::pair<std::string, std::string>, std::shared_ptr<Broadcaster>> instances;
    std::vector<std::shared_ptr<Broadcaster>>
        closed;  // Destroyed after the lock is released: that waits for listeners.
    const std::lock_guard lock(mutex);
    std::erase_if(instances, [&](const auto& entry) {
        const bool is_closed = entry.second->node_->closing();
        if (is_closed) closed.push_back(entry.second);
        return is_closed;
    });
    const std::pair key(options.broker, options.name);
    if (!instances.contains(key)) instances.emplace(key, std::make_shared<Broadcaster>(options));
    return instances.at(key);
}

}  // namespace wipecast
