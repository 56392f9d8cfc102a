#pragma once

#include <memory>

namespace wipecast {

/// A network thread and a name space for `inproc://` endpoints. A Broker and the nodes that reach it over `inproc://`
/// must be given the same Context. Copies share it, and it lives as long as any copy or user.
class Context {
public:
    Context();

private:
    friend struct ContextAccess;
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace wipecast
