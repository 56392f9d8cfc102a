#include "broker/http/exchange.hpp"

#include "broker/http/json.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::http {

void Request::move_host_out_of_target() {
    const std::size_t scheme_end = target.find("://");
    if (scheme_end == std::string::npos) return;
    const std::string scheme = target.substr(0, scheme_end);
    if (!detail::equal_ignoring_case(scheme, "http") && !detail::equal_ignoring_case(scheme, "https")) return;
    const std::string rest = target.substr(scheme_end + 3);
    const std::string host = rest.substr(0, rest.find_first_of("/?"));
    if (host.empty() || host.find('@') != std::string::npos) {
        throw InvalidInput("an absolute address needs a host, and may not hold credentials");
    }
    headers["host"] = host;
    target = rest.substr(host.size());
    if (!target.starts_with('/')) target.insert(0, "/");
}

Response Refusal::response() const { return {.status = status_, .body = json::of_error(*this), .headers = headers_}; }

}  // namespace wipecast::http
