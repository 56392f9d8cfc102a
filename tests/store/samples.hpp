#pragma once

#include <doctest/doctest.h>

#include "tests/store/commits.hpp"

namespace wipecast::test {

/// In both samples, two durable nodes stopped after the first event, and a third has been forgotten.
inline void check_sample_of_format_3(const detail::RecoveredLog& log) {
    CHECK(log.why_new_history == "");
    CHECK(keys_in(log.records) == "sales orders ");
    REQUIRE(log.durables.size() == 2);
    const detail::DurableRecord& named = log.durables.at("edge-1");
    CHECK(named.entities == std::vector<std::string>{"cube", "größe"});
    CHECK((!named.every && named.history == log.history && named.cursor == 1));
    const detail::DurableRecord& of_all = log.durables.at("edge-2");
    CHECK((of_all.every && of_all.history == log.history && of_all.cursor == 1));
}

}  // namespace wipecast::test
