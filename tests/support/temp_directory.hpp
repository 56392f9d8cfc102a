#pragma once

#include <string>
#include <string_view>

namespace wipecast::test {

/// A new, empty directory, removed with all that it holds on destruction.
class TempDirectory {
public:
    TempDirectory();
    ~TempDirectory();
    TempDirectory(const TempDirectory&) = delete;
    TempDirectory& operator=(const TempDirectory&) = delete;
    TempDirectory(TempDirectory&&) = delete;
    TempDirectory& operator=(TempDirectory&&) = delete;

    [[nodiscard]] const std::string& path() const { return path_; }
    /// The path that a file called `name` has here, whether or not it exists.
    [[nodiscard]] std::string file(std::string_view name) const;
    /// Writes exactly these bytes, and returns the file's path.
    std::string write(std::string_view name, std::string_view bytes);
    /// The file's bytes; empty if there is no such file.
    [[nodiscard]] std::string read(std::string_view name) const;

private:
    std::string path_;
};

}  // namespace wipecast::test
