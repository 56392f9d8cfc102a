#include "tools/cli/output/wording.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include <wipecast/text.hpp>

namespace wipecast::cli {
namespace {

std::time_t whole_seconds(WallTime time) {
    return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

std::string date_and_time(const std::tm& parts, char between) {
    std::array<char, 64> buffer{};
    std::string text(buffer.data(), std::strftime(buffer.data(), buffer.size(), "%F %T", &parts));
    std::ranges::replace(text, ' ', between);
    return text;
}

}  // namespace

std::string joined(const std::vector<std::string>& names, std::size_t most, std::uint64_t total) {
    const std::size_t shown = std::min(names.size(), most);
    const std::uint64_t hidden = std::max<std::uint64_t>(total, names.size()) - shown;
    std::string text;
    for (std::size_t i = 0; i < shown; ++i) text += (i == 0 ? "" : ", ") + printable(names[i]);
    return hidden == 0 ? text : text + " and " + grouped(hidden) + " more";
}

std::string local_time(WallTime time) {
    const std::time_t seconds = whole_seconds(time);
    std::tm parts{};
    localtime_r(&seconds, &parts);
    return date_and_time(parts, ' ');
}

std::string utc_time(WallTime time) {
    const std::time_t seconds = whole_seconds(time);
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    const auto fraction = time - std::chrono::floor<std::chrono::seconds>(time);
    return date_and_time(parts, 'T') + "." + std::to_string(1000 + fraction.count()).substr(1) + "Z";
}

}  // namespace wipecast::cli
