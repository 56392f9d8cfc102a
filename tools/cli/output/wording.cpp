#include "tools/cli/output/wording.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include <wipecast/text.hpp>

namespace wipecast::cli {

std::string joined(const std::vector<std::string>& names, std::size_t most, std::uint64_t total) {
    const std::size_t shown = std::min(names.size(), most);
    const std::uint64_t hidden = std::max<std::uint64_t>(total, names.size()) - shown;
    std::string text;
    for (std::size_t i = 0; i < shown; ++i) text += (i == 0 ? "" : ", ") + printable(names[i]);
    return hidden == 0 ? text : text + " and " + grouped(hidden) + " more";
}

std::string local_time(WallTime time) {
    const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
    std::tm parts{};
    localtime_r(&seconds, &parts);
    std::array<char, 64> buffer{};
    return {buffer.data(), std::strftime(buffer.data(), buffer.size(), "%F %T", &parts)};
}

}  // namespace wipecast::cli
