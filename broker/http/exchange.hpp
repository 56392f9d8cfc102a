#pragma once

#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <wipecast/error.hpp>

#include "broker/runtime/submissions.hpp"

// One HTTP request and its answer, with no type of the server's library.
namespace wipecast::http {

inline constexpr std::size_t max_body_bytes = std::size_t{1} << 20;

struct Request {
    std::string method{};
    std::string target{};                          ///< As it came, with its query and its percent signs.
    std::map<std::string, std::string> headers{};  ///< By lower-case name. Repeats are joined with commas.
    std::string body{};

    [[nodiscard]] std::string header(const std::string& name) const {
        const auto found = headers.find(name);
        return found == headers.end() ? "" : found->second;
    }
    [[nodiscard]] std::string path() const { return target.substr(0, target.find('?')); }
    [[nodiscard]] bool is_probe() const { return path() == "/healthz" || path() == "/readyz"; }
    /// The host of a target such as http://HOST/PATH replaces the Host header (RFC 9112, 3.2.2). Throws InvalidInput.
    void move_host_out_of_target();
};

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Response {
    unsigned status = 200;
    std::string body{};
    std::string type = "application/json";
    Headers headers{};
};

/// A request to announce or to sync, whose answer must wait.
struct Announcement {
    detail::Submission events{};  ///< Emptied once the broker has them.
    std::size_t count = 0;
    bool until_settled = false;
    std::chrono::milliseconds timeout{10'000};
    bool is_sync = false;
    std::vector<std::string> entities{};  ///< Of a sync. Emptied once the broker has them.
};

/// Ends a request with this status, and with its message and code as the JSON error.
class Refusal : public Error {
public:
    Refusal(unsigned status, Code code, const std::string& message, Headers headers = {})
        : Error(message, code), status_(status), headers_(std::move(headers)) {}
    [[nodiscard]] Response response() const;

private:
    unsigned status_;
    Headers headers_;
};

}  // namespace wipecast::http
