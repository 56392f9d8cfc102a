#include "node/transport/resolver.hpp"

#include <arpa/inet.h>

#include <map>
#include <mutex>
#include <set>

#include <wipecast/error.hpp>

#include "lib/os/thread.hpp"

namespace wipecast::detail {
namespace {

bool has_host_name(const Endpoint& endpoint) {
    in_addr address{};
    return endpoint.is_tcp() && !endpoint.is_ipv6() && inet_pton(AF_INET, endpoint.place.c_str(), &address) != 1;
}

}  // namespace

struct Resolver::Shared {
    std::shared_ptr<const Waker> waker;
    std::mutex mutex;
    std::map<std::string, Answer> answers;
    std::set<std::string> under_way;

    void finish(const std::string& name, Answer found) {
        const std::lock_guard lock(mutex);
        Answer& answer = answers[name];
        answer.error = std::move(found.error);
        if (!found.addresses.empty()) answer.addresses = std::move(found.addresses);
        under_way.erase(name);
        waker->wake();
    }
};

Resolver::Resolver(std::shared_ptr<const Waker> waker) : shared_(std::make_shared<Shared>()) {
    shared_->waker = std::move(waker);
}

void Resolver::refresh(const Endpoint& endpoint) {
    if (!has_host_name(endpoint)) return;
    if (const std::lock_guard lock(shared_->mutex); !shared_->under_way.insert(endpoint.text()).second) return;
    const auto look_up = [shared = shared_, endpoint] {
        try {
            shared->finish(endpoint.text(), {.addresses = endpoint.resolve()});
        } catch (const Unavailable& error) {
            shared->finish(endpoint.text(), {.error = error.what()});
        }
    };
    try {
        start_thread("wipecast-lookup", look_up).detach();
    } catch (const Unavailable& error) {
        shared_->finish(endpoint.text(), {.error = error.what()});
    }
}

Resolver::Answer Resolver::answer(const Endpoint& endpoint) const {
    if (!has_host_name(endpoint)) return {.addresses = {endpoint}};
    const std::lock_guard lock(shared_->mutex);
    return shared_->answers[endpoint.text()];
}

}  // namespace wipecast::detail
