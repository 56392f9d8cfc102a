#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace wipecast {

/// The broker lets nodes be fresh for `entities` only while `source` has vouched for them within `max_lag`.
/// An entity may have several guards, and then needs each of their sources.
struct Guard {
    std::string source{};
    std::vector<std::string> entities{};
    std::chrono::milliseconds max_lag{2000};
};

}  // namespace wipecast
