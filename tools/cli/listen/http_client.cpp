#include "tools/cli/listen/http_client.hpp"

#include <new>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/text/text_file.hpp"

namespace wipecast::cli {
namespace {

using CurlNumber = long;  // NOLINT(google-runtime-int): libcurl's variadic calls take exactly this type.

std::size_t discard_answer(char* /*data*/, std::size_t size, std::size_t count, void* /*context*/) {
    return size * count;
}

std::string hint_for_status(CurlNumber status) {
    if (status / 100 == 3) return "; redirects are not followed, so give the final URL";
    if (status == 401 || status == 403) return "; check the credentials";
    return "";
}

}  // namespace

template <typename Value>
void HttpClient::set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(curl_.get(), option, value); code != CURLE_OK) {
        throw Unavailable("libcurl refused option " + std::to_string(option) + ": " + curl_easy_strerror(code));
    }
}

HttpClient::HttpClient(const HttpSettings& settings, const detail::Latch& cancelled)
    : hint_for_404_(settings.hint_for_404), ca_file_(settings.ca_file), cancelled_(cancelled) {
    if (!curl_) throw Unavailable("libcurl could not start");
    set(CURLOPT_USERAGENT, ("wipecast/" + std::string(version())).c_str());
    set(CURLOPT_PROXY, "");  // A variable meant for other programs must not divert the credentials.
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TIMEOUT_MS, static_cast<CurlNumber>(settings.timeout.count()));
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, discard_answer);
    const curl_xferinfo_callback is_cancelled = [](void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
        return static_cast<HttpClient*>(self)->cancelled_.raised() ? 1 : 0;
    };
    set(CURLOPT_XFERINFOFUNCTION, is_cancelled);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    if (!settings.credentials.empty()) {
        const std::size_t colon = settings.credentials.find(':');
        set(CURLOPT_USERNAME, settings.credentials.substr(0, colon).c_str());
        set(CURLOPT_PASSWORD, settings.credentials.substr(colon + 1).c_str());
    }
    if (ca_file_.empty()) return;
    set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    read_ca_file();
}

void HttpClient::read_ca_file() {
    std::string certificates = detail::read_text_file(ca_file_);
    if (certificates.find("-----BEGIN ") == std::string::npos) {
        throw InvalidInput("--ca-file: " + printable(ca_file_) + " holds no certificate in PEM form");
    }
    curl_blob blob{.data = certificates.data(), .len = certificates.size(), .flags = CURL_BLOB_COPY};
    set(CURLOPT_CAINFO_BLOB, &blob);
    ca_file_is_due_ = false;
}

void HttpClient::set_request(const HttpRequest& request) {
    headers_.reset();
    for (const std::string& header : request.headers) {
        curl_slist* const longer = curl_slist_append(headers_.get(), header.c_str());
        if (longer == nullptr) throw std::bad_alloc();
        if (!headers_) headers_.reset(longer);
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set(CURLOPT_HTTPGET, 1L);  // This undoes the two below.
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (request.body) set(CURLOPT_POSTFIELDS, request.body->c_str());
}

void HttpClient::send(const HttpRequest& request) {
    if (ca_file_is_due_) read_ca_file();
    set_request(request);
    const std::string name = request.method + " " + request.url.substr(0, request.url.find('?'));
    if (const CURLcode code = curl_easy_perform(curl_.get()); code != CURLE_OK) {
        ca_file_is_due_ = !ca_file_.empty();
        throw Unavailable(name + " failed: " + (error_[0] == '\0' ? curl_easy_strerror(code) : error_.data()));
    }
    CurlNumber status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 != 2) {
        throw Unavailable("HTTP " + std::to_string(status) + " from " + name +
                          (status == 404 ? hint_for_404_ : hint_for_status(status)));
    }
}

}  // namespace wipecast::cli
