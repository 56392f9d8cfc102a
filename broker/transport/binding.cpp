#include "broker/transport/binding.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <thread>

#include <wipecast/error.hpp>

#include "lib/net/socket.hpp"
#include "lib/os/lock_file.hpp"
#include "lib/os/random.hpp"
#include "lib/os/resources.hpp"

namespace wipecast::detail {
namespace {

[[noreturn]] void refuse_binding(const Endpoint& endpoint, const std::string& why) {
    throw Unavailable("cannot listen on " + endpoint.text() + ": " + why);
}

std::string cause_of(int error) {
    if (error == EADDRINUSE) return "address already in use; is another broker running?";
    if (error == ENODEV || error == EADDRNOTAVAIL) return "this machine has no such address";
    return zmq_strerror(error);
}

bool is_file(const Endpoint& endpoint) {
    return endpoint.transport == Endpoint::Transport::ipc && !endpoint.place.starts_with('@');
}

}  // namespace

Binding::Binding(Context context, zmq::socket_t& socket, const Endpoint& wanted)
    : context_(std::move(context)), endpoint_(wanted.resolve().front()) {
    if (is_file(endpoint_)) claim_path();
    socket.set(zmq::sockopt::ipv6, endpoint_.is_ipv6());
    // ZeroMQ closes in the background, so an address that was just given up may be busy for a moment.
    constexpr int tries = 50;
    for (int tried = 1; const int error = bind(socket); ++tried) {
        if ((error != EADDRINUSE && error != EINTR) || tried == tries) refuse_binding(wanted, cause_of(error));
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    if (endpoint_.is_tcp()) endpoint_.port = Endpoint::parse(bound_as_).port;
}

int Binding::bind(zmq::socket_t& socket) {
    // Two for the monitor, one to listen on, and one with which libzmq lists the network's interfaces, or else aborts.
    require_descriptors(4);
    // Only a monitor tells the listener's descriptor.
    zmq::socket_t reports = make_socket(context_, zmq::socket_type::pair);
    const std::string address = "inproc://wipecast.binding." + std::to_string(random_id());
    if (zmq_socket_monitor(socket.handle(), address.c_str(), ZMQ_EVENT_LISTENING) != 0) return zmq_errno();
    reports.connect(address);
    const int error = zmq_bind(socket.handle(), endpoint_.text().c_str()) == 0 ? 0 : zmq_errno();
    zmq::message_t report;  // Two bytes of event, then the descriptor.
    if (try_receive(reports, report) && report.size() == 2 + sizeof listener_) {
        std::memcpy(&listener_, report.data<char>() + 2, sizeof listener_);
    }
    zmq_socket_monitor(socket.handle(), nullptr, 0);
    if (error == 0) bound_as_ = socket.get(zmq::sockopt::last_endpoint);
    return error;
}

void Binding::unbind(zmq::socket_t& socket) {
    listener_ = -1;
    while (zmq_unbind(socket.handle(), bound_as_.c_str()) != 0) {
        if (zmq_errno() != EINTR)
            throw Unavailable("cannot close " + endpoint_.text() + ": " + zmq_strerror(zmq_errno()));
    }
}

bool Binding::bind_again(zmq::socket_t& socket) {
    try {
        return bind(socket) == 0;
    } catch (const Unavailable&) {
        return false;
    }
}

Binding::~Binding() {
    if (path_lock_) ::unlink(endpoint_.place.c_str());
}

/// libzmq would take a live broker's path, or delete an ordinary file there, without a word.
void Binding::claim_path() {
    struct stat info{};
    if (::lstat(endpoint_.place.c_str(), &info) == 0 && !S_ISSOCK(info.st_mode)) {
        refuse_binding(endpoint_, "the path exists and is not a socket");
    }
    try {
        path_lock_ = lock_beside(endpoint_.place);
    } catch (const std::system_error& error) {
        refuse_binding(endpoint_, error.code().message());
    }
    if (!path_lock_) refuse_binding(endpoint_, cause_of(EADDRINUSE));
}

}  // namespace wipecast::detail
