#pragma once

#include <string>
#include <string_view>

#include <doctest/doctest.h>

#include <wipecast/wipecast.hpp>

#include "tests/support/wait.hpp"

namespace wipecast::test {

[[nodiscard]] inline bool holds(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

inline void check_holds(const std::string& text, const std::string& part) {
    INFO("expected ", part, " in ", text);
    CHECK(holds(text, part));
}

/// "accepted", or else why not.
[[nodiscard]] inline std::string try_update(Broadcaster& node, std::string_view entity, std::string_view key) {
    const Receipt receipt = node.announce(entity, Action::update, key).wait_accepted(patience);
    return receipt.accepted() ? "accepted" : receipt.reason;
}

}  // namespace wipecast::test
