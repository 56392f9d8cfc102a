#pragma once

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <memory>
#include <string>

#include "lib/os/latch.hpp"
#include "tools/cli/listen/http_request.hpp"

namespace wipecast::cli {

struct HttpSettings {
    std::string credentials{};  ///< "USER:PASSWORD", or empty.
    std::string ca_file{};      ///< Empty for the system's authorities.
    std::chrono::milliseconds timeout{};
    std::string hint_for_404{};  ///< Ends the error for that status.
};

/// Sends one request at a time, over connections that it keeps. One thread at a time; make it before any other.
class HttpClient {
public:
    /// Raising `cancelled` ends a request within about a second.
    /// Errors: InvalidInput if `ca_file` cannot be used.
    HttpClient(const HttpSettings& settings, const detail::Latch& cancelled);
    ~HttpClient() = default;
    HttpClient(const HttpClient&) = delete;
    HttpClient& operator=(const HttpClient&) = delete;
    HttpClient(HttpClient&&) = delete;
    HttpClient& operator=(HttpClient&&) = delete;

    /// Errors: Unavailable for anything but 2xx. It quotes no query and nothing of the answer, which might hold a
    /// secret. InvalidInput if the `ca_file` can be used no more.
    void send(const HttpRequest& request);

private:
    template <typename Value>
    void set(CURLoption option, Value value);
    void read_ca_file();
    void set_request(const HttpRequest& request);

    std::string hint_for_404_;
    std::string ca_file_;
    /// The file is read again after a failure, since the server may have a certificate from a new authority.
    bool ca_file_is_due_ = false;
    const detail::Latch& cancelled_;
    std::array<char, CURL_ERROR_SIZE> error_{};
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace wipecast::cli
