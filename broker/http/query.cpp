#include "broker/http/query.hpp"

#include <uriparser/Uri.h>

#include <algorithm>
#include <memory>

#include <wipecast/error.hpp>

namespace wipecast::http {

std::string percent_decoded(std::string_view text) {
    std::string decoded(text);
    decoded.resize(uriUnescapeInPlaceExA(decoded.data(), URI_FALSE, URI_BR_DONT_TOUCH) - decoded.data());
    // Each whole escape shrinks by two bytes. The library keeps a broken one, which would announce another key.
    if (decoded.size() + 2 * std::ranges::count(text, '%') != text.size()) {
        throw InvalidInput("a % in the address is not followed by two hex digits; write % itself as %25");
    }
    return decoded;
}

std::vector<std::pair<std::string, std::string>> parameters_of(const Request& request, Plus plus) {
    const std::size_t mark = request.target.find('?');
    if (mark == std::string::npos) return {};
    const std::string query = request.target.substr(mark + 1);
    // The library gives C strings, in which a NUL would hide the rest of a value.
    if (percent_decoded(query).find('\0') != std::string::npos) throw InvalidInput("the query has a NUL byte");
    UriQueryListA* first = nullptr;
    if (uriDissectQueryMallocExA(&first, nullptr, query.data(), query.data() + query.size(),
                                 plus == Plus::space ? URI_TRUE : URI_FALSE, URI_BR_DONT_TOUCH) != URI_SUCCESS) {
        throw std::bad_alloc();
    }
    const std::unique_ptr<UriQueryListA, decltype(&uriFreeQueryListA)> owner(first, uriFreeQueryListA);
    std::vector<std::pair<std::string, std::string>> parameters;
    for (const UriQueryListA* pair = first; pair != nullptr; pair = pair->next) {
        parameters.emplace_back(pair->key, pair->value == nullptr ? "" : pair->value);
    }
    return parameters;
}

}  // namespace wipecast::http
