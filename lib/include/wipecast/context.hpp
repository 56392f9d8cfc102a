#pragma once

#include <memory>

namespace wipecast {

/// A network thread and a name space for `inproc://` endpoints. A Broker and the nodes that reach it over `inproc://`
/// must be given the same Context. Copies share it, and it lives as long as any copy or user.
/// In a forked child it starts anew: the child's brokers and nodes reach each other over `inproc://`, not the parent's.
class Context {
public:
    /// Errors: Unavailable if the process is short of descriptors or threads.
    Context();

private:
    friend struct ContextAccess;
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace wipecast
