#include <string>

#include <doctest/doctest.h>

#include "tests/unit/core_pair.hpp"

namespace wipecast::detail {
namespace {

/// What a source is warned of, by a broker that guards "price" with "shop".
std::string warnings_to(const char* source, const char* entity) {
    CorePair pair({.guards = {{.source = "shop", .entities = {"price"}}}});
    pair.node.sources().open(source, [] {});
    pair.node.sources().set_coverage(source, entity, {});
    pair.exchange();
    pair.pass(Millis(1500));
    std::string warnings;
    for (const Diagnostic& diagnostic : pair.effects.diagnostics) {
        if (diagnostic.code == Code::unguarded) warnings += diagnostic.message;
    }
    return warnings;
}

TEST_CASE("a source whose entity has no guard is told once what to change") {
    CHECK(warnings_to("shop", "price").empty());
    CHECK(warnings_to("annex", "stock").ends_with(R"(`[[guard]]`, `source = "annex"`, `entities = ["stock"]`)"));
    CHECK(warnings_to("shop", "stock") ==
          "the guard of \"shop\" does not name \"stock\", so its caches go on serving if "
          "this source stops; add it to that guard's entities (unguarded: \"stock\")");
    CHECK(warnings_to("shop", "prcie").find("unless you meant \"price\"") != std::string::npos);
    CHECK(warnings_to("shpo", "price").find("\"price\" waits for \"shop\"") != std::string::npos);
}

}  // namespace
}  // namespace wipecast::detail
