#pragma once

#include <memory>
#include <string>

#include "broker/http/guard.hpp"
#include "broker/runtime/admin_api.hpp"
#include "lib/net/endpoint.hpp"

namespace wipecast::http {

/// Serves HTTP on a thread of its own until it is destroyed. The broker must outlive it.
class Server {
public:
    /// Throws Unavailable if the address cannot be bound.
    Server(const detail::Endpoint& address, Access access, detail::AdminApi& admin);
    ~Server();
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    Server(Server&&) = delete;
    Server& operator=(Server&&) = delete;

    /// Such as "http://127.0.0.1:7572", with a port of 0 filled in.
    [[nodiscard]] const std::string& url() const { return url_; }

private:
    class Loop;
    std::unique_ptr<Loop> loop_;
    std::string url_;
};

}  // namespace wipecast::http
