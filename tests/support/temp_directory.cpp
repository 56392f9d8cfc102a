#include "tests/support/temp_directory.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace wipecast::test {

TempDirectory::TempDirectory() : path_(std::filesystem::temp_directory_path() / "wipecast-test-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
}

TempDirectory::~TempDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string TempDirectory::file(std::string_view name) const { return path_ + '/' + std::string(name); }

std::string TempDirectory::write(std::string_view name, std::string_view bytes) {
    std::ofstream stream(file(name), std::ios::binary);
    if (!(stream << bytes << std::flush)) throw std::runtime_error("cannot write " + file(name));
    return file(name);
}

std::string TempDirectory::read(std::string_view name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(file(name), std::ios::binary).rdbuf();
    return bytes.str();
}

}  // namespace wipecast::test
