#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wipecast::cli {

/// Finds the first row of a table, and its separator. Only a header shows that the lines above it were titles: with
/// none they may be broken events, and are rejected.
class TableStart {
public:
    /// Takes each line in turn, and returns the separator if this one is the header or the first event.
    [[nodiscard]] std::optional<char> examine(std::string_view text, std::uint64_t line);

    /// For an input that ended with no table: rejects its first line that was not empty, if there is one.
    void reject_titles() const;

private:
    bool take_separator_line(std::string_view text);
    void note_title(std::string_view text, std::uint64_t line);

    std::string separators_ = ",\t;|";
    std::size_t titles_ = 0;
    std::string first_title_;
    std::uint64_t first_title_line_ = 0;
};

}  // namespace wipecast::cli
