#include <random>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <wipecast/error.hpp>

#include "tools/cli/purge/purge_routes.hpp"

namespace wipecast::cli {
namespace {

/// The URL and the headers that a key is sent as, or "reset".
std::string sent_for(const std::string& key, const std::string& url, const std::vector<std::string>& headers = {}) {
    const PurgeRoutes routes({"page"}, "PURGE " + url, "BAN http://edge/", headers);
    const Purge purge = routes.of({.entity = "page", .action = Action::drop, .key = key});
    if (purge.is_reset()) return "reset";
    std::string text = purge.request.url;
    for (const std::string& header : purge.request.headers) text += " | " + header;
    return text;
}

TEST_CASE("a purge's address has all but unreserved characters encoded, and a header has the text itself") {
    CHECK(sent_for("aZ9-._~", "http://edge/{entity}/{action}/{key}") == "http://edge/page/drop/aZ9-._~");
    CHECK(sent_for("a/b c?d#e%f&é{key}", "http://edge/{key}") == "http://edge/a%2Fb%20c%3Fd%23e%25f%26%C3%A9%7Bkey%7D");
    CHECK(sent_for("a b/c/", "http://edge/p/{path}") == "http://edge/p/a%20b/c/");
    CHECK(sent_for("/a/.b/c..", "http://edge{path}") == "http://edge/a/.b/c..");
    CHECK(sent_for("../x&y", "http://edge?k={key}") == "http://edge/?k=..%2Fx%26y");
    CHECK(sent_for("a\r\nX: y", "http://edge/{key}") == "http://edge/a%0D%0AX%3A%20y");
    CHECK(sent_for("é /b", "http://edge", {"xkey: {key}", "x-url: /{path}"}) ==
          "http://edge/ | xkey: é /b | x-url: /%C3%A9%20/b");
}

TEST_CASE("a key that could leave its path, choose a host or add a header becomes a reset") {
    for (const char* key : {"", ".", "..", "../a", "a/..", "a/./b", "a/../b", "%2e%2E", "%252e%252e", "..%2fa", "..\\a",
                            "a\\..", "..;x", "..?", "..%00"}) {
        CAPTURE(key);
        CHECK(sent_for(key, "http://edge/p/{key}") == "reset");
        CHECK(sent_for(key, "http://edge/p/{path}") == "reset");
    }
    CHECK(sent_for(".", "http://edge/p/.{key}/x") == "reset");
    CHECK(sent_for("/a", "http://edge/{path}") == "reset");
    CHECK(sent_for(std::string(3000, '%'), "http://edge/{key}") == "reset");
    for (const char* key : {".other.invalid/", "@other.invalid/", ":1/", "//other.invalid/"}) {
        CHECK(sent_for(key, "http://edge{path}") == "reset");
    }
    for (const char* key : {"", "a\r\nX: y", "a\n", "a\tb", "a\x7f", " a", "a "}) {
        CHECK(sent_for(key, "http://edge/", {"xkey: {key}"}) == "reset");
    }
}

TEST_CASE("whatever the key, a purge that is sent stays under its path") {
    const std::vector<std::string> parts{".", "..", "/", "\\", "%", "2e", "2F", "a", "?", "#", "\r\n", " ", "@", ":"};
    std::mt19937 random(15);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
    int sent = 0;
    for (int round = 0; round < 1000; ++round) {
        std::string key;
        for (auto count = 1 + (random() % 5); count > 0; --count) key += parts[random() % parts.size()];
        const std::string url = sent_for(key, "http://edge/p/{path}");
        if (url == "reset") continue;
        ++sent;
        CAPTURE(url);
        CHECK(url.starts_with("http://edge/p/"));
        CHECK(url.find_first_of("?#\\@: \r\n", 5) == std::string::npos);
        for (const char* dots : {"/./", "/../"}) CHECK((url + '/').find(dots) == std::string::npos);
    }
    CHECK(sent > 500);
}

TEST_CASE("a reset has only the headers that it can fill, and a built-in entity resets each of ours") {
    const PurgeRoutes routes({"a b", "c"}, "POST http://edge/{key}", "BAN http://edge/{entity}/",
                             {"xkey: {key}", "x-kind: {entity}", "Host: shop"});
    const std::vector<Purge> purges = routes.resets_of("project_data");
    REQUIRE(purges.size() == 2);
    CHECK(purges[0].request ==
          HttpRequest{.method = "BAN", .url = "http://edge/a%20b/", .headers = {"x-kind: a b", "Host: shop"}});
    CHECK(routes.resets_of("c") == std::vector{purges[1]});
    CHECK(routes.of({.entity = "c", .key = "k"}).request.body == "");
}

TEST_CASE("a template that is unsafe or malformed is refused with its cause") {
    const auto refusal = [](const std::string& entity, const std::string& request, const std::string& reset,
                            const std::string& header) -> std::string {
        try {
            const PurgeRoutes routes({entity}, request, reset, {header});
            return "none";
        } catch (const InvalidInput& error) {
            return error.what();
        }
    };
    using Cases = std::vector<std::pair<std::string, const char*>>;
    const std::string good = "BAN http://e/{entity}";
    Cases refusals;
    for (const auto& [request, cause] : Cases{{"http://e/", "needs a method"},
                                              {"PURGE ftp://e/", "needs a method"},
                                              {"{action} http://e/", "needs a method"},
                                              {"PURGE http://{key}.e/", "choose the host"},
                                              {"PURGE http://e:{key}/", "choose the host"},
                                              {"PURGE http://a:b@e/", "--credentials-file"},
                                              {"PURGE http://e/{id}", "braces"},
                                              {"PURGE http://e/#{key}", "percent-encode"},
                                              {"PURGE http://e/../{key}", "the path must"}}) {
        refusals.emplace_back(refusal("page", request, good, "a: b"), cause);
    }
    for (const auto& [header, cause] : Cases{{"{key}: a", "needs a name"},
                                             {"a: ", "needs a name"},
                                             {"a: b\r\nc: d", "one line"},
                                             {"HOST: {key}", "choose the host"},
                                             {"Content-Length: 5", "no body"}}) {
        refusals.emplace_back(refusal("page", good, good, header), cause);
    }
    refusals.emplace_back(refusal("page", good, "BAN http://e/{key}", "a: b"), "only {entity}");
    refusals.emplace_back(refusal("..", good, good, "a: b"), "cannot stand safely");
    refusals.emplace_back(refusal("all", good, good, "a: b"), "built in");
    for (const auto& [said, cause] : refusals) CHECK(said.c_str() == doctest::Contains(cause));
}

}  // namespace
}  // namespace wipecast::cli
