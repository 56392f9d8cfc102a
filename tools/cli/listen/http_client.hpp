#pragma once

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "lib/os/latch.hpp"
#include "tools/cli/listen/http_target.hpp"

namespace wipecast::cli {

/// Sends PUT requests to one server, over a connection that it keeps. One thread at a time; make it before any other.
class HttpClient {
public:
    /// An empty `ca_file` means the system's authorities. Raising `cancelled` ends a request within about a second.
    /// Errors: InvalidInput if `ca_file` cannot be used.
    HttpClient(const HttpTarget& target, const std::string& ca_file, std::chrono::milliseconds timeout,
               const detail::Latch& cancelled);
    ~HttpClient() = default;
    HttpClient(const HttpClient&) = delete;
    HttpClient& operator=(const HttpClient&) = delete;
    HttpClient(HttpClient&&) = delete;
    HttpClient& operator=(HttpClient&&) = delete;

    /// Errors: Unavailable for anything but 2xx. It quotes nothing of the answer, which might repeat the credentials.
    /// InvalidInput if the `ca_file` can be used no more.
    void put(const std::string& path, const std::optional<std::string>& body);

private:
    template <typename Value>
    void set(CURLoption option, Value value);
    void read_ca_file();

    std::string url_;
    std::string ca_file_;
    /// The file is read again after a failure, since the server may have a certificate from a new authority.
    bool ca_file_is_due_ = false;
    const detail::Latch& cancelled_;
    std::array<char, CURL_ERROR_SIZE> error_{};
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace wipecast::cli
