#pragma once

#include <string>

#include <zmq.hpp>

#include <wipecast/context.hpp>

namespace wipecast {

/// In a forked child, the first call of either starts ZeroMQ anew, and may throw Unavailable.
struct ContextAccess {
    static zmq::context_t& zmq(const Context& context);
    /// Call it before a socket connects to an `inproc://` address that may never be bound.
    static void note_inproc_dial(const Context& context, const std::string& address);
};

}  // namespace wipecast
