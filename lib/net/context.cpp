#include "lib/net/context.hpp"

#include <pthread.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include <wipecast/error.hpp>

#include "lib/os/fork_guard.hpp"
#include "lib/os/resources.hpp"

namespace wipecast::detail {
namespace {

/// Guards every Context, so that two which start at once do not count on the same descriptors and threads.
std::mutex& contexts_mutex() {
    static std::mutex mutex;
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    return mutex;
}

}  // namespace

/// A ZeroMQ context whose threads run, in the process that started them.
struct Network {
    /// Two sockets a node, so that thousands of nodes can share a context.
    static constexpr int max_sockets = 16384;
    // ZeroMQ takes up to 6 descriptors and 2 threads. The rest is for a node, and a margin for the program's other
    // threads.
    static constexpr std::size_t descriptors = 16;
    static constexpr std::size_t threads = 4;

    ForkGuard fork;
    zmq::context_t zmq{1, max_sockets};
    std::set<std::string> dialled;  ///< The `inproc://` addresses for which a connection may still be waiting.

    /// Called under `contexts_mutex`.
    static std::unique_ptr<Network> start() {
        require_descriptors(descriptors);
        require_threads(threads);
        // libzmq sets OpenPGM up with the first context and tears it down with the last, and the two race on different
        // threads. So one context, which has a descriptor and no thread, never ends.
        static void* lasting = nullptr;
        if (lasting == nullptr) lasting = zmq_ctx_new();
        try {
            auto network = std::make_unique<Network>();
            const zmq::socket_t first(network->zmq, zmq::socket_type::pair);  // The first socket starts the threads.
            return network;
        } catch (const zmq::error_t& error) {
            throw Unavailable(std::string("cannot start ZeroMQ: ") + error.what());
        }
    }

    /// Leaves `network` allocated for ever, unless it can be ended without a hang or an abort.
    static void end(std::unique_ptr<Network> network) {
        if (network->fork.inherited() || !network->answer_dials()) std::ignore = network.release();
    }

    /// ZeroMQ would open a socket for each waiting connection as it ends, and abort if it could not.
    [[nodiscard]] bool answer_dials() {
        if (dialled.empty()) return true;
        void* socket = zmq_socket(zmq.handle(), ZMQ_PAIR);
        if (socket == nullptr) return false;
        for (const std::string& address : dialled) zmq_bind(socket, address.c_str());
        zmq_close(socket);
        return true;
    }
};

}  // namespace wipecast::detail

namespace wipecast {

struct Context::State {
    using Network = detail::Network;

    State() = default;
    ~State() {
        if (network) Network::end(std::move(network));
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    State(State&&) = delete;
    State& operator=(State&&) = delete;

    /// This process's network. Called under `contexts_mutex`.
    Network& here() {
        if (network && network->fork.inherited()) Network::end(std::move(network));
        if (!network) network = Network::start();
        return *network;
    }

    std::unique_ptr<Network> network;
};

Context::Context() : state_(std::make_shared<State>()) { ContextAccess::zmq(*this); }

zmq::context_t& ContextAccess::zmq(const Context& context) {
    const std::lock_guard lock(detail::contexts_mutex());
    return context.state_->here().zmq;
}

void ContextAccess::note_inproc_dial(const Context& context, const std::string& address) {
    const std::lock_guard lock(detail::contexts_mutex());
    context.state_->here().dialled.insert(address);
}

}  // namespace wipecast
