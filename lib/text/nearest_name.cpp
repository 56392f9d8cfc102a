#include <wipecast/text.hpp>

#include <algorithm>
#include <numeric>

namespace wipecast {
namespace {

bool same_letter(char a, char b) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : +c; };
    return lower(a) == lower(b);
}

/// Counts insertions, deletions, replacements and swaps of neighbours, whatever the letter case.
std::size_t edits_between(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    std::vector<std::size_t> above = row;
    std::vector<std::size_t> two_above = row;
    for (std::size_t i = 1; i <= a.size(); ++i) {
        two_above.swap(above);
        above.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1)});
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
                row[j] = std::min(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return row.back();
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string>& known) {
    std::optional<std::string> nearest;
    std::size_t to_beat = ((name.size() + 1) / 3) + 1;
    for (const std::string& candidate : known) {
        if (std::max(name.size(), candidate.size()) - std::min(name.size(), candidate.size()) >= to_beat) continue;
        const std::size_t edits = edits_between(name, candidate);
        if (edits >= to_beat) continue;
        to_beat = edits;
        nearest = candidate;
    }
    return nearest;
}

}  // namespace wipecast
