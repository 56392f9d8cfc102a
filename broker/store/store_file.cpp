#include "broker/store/store_file.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "broker/store/store.hpp"
#include "lib/os/lock_file.hpp"

namespace wipecast::detail {

StoreFile::StoreFile(const std::string& name) : name_(printable(name)) {
    namespace fs = std::filesystem;
    std::error_code error;
    // One name for each file, so that two brokers meet at one lock, and none that means something else to SQLite.
    path_ = fs::weakly_canonical(fs::absolute(name, error), error);
    if (error) refuse(error.message());
    if (fs::exists(path_, error) && !fs::is_regular_file(path_, error)) refuse("it is not a file");
    lock();
    check_header();
}

void StoreFile::lock() {
    // The lock is on a file of its own: SQLite's locks would let a second broker write, or else keep backups out.
    try {
        lock_ = lock_beside(path_);
    } catch (const std::system_error& error) {
        refuse(error.code().message());
    }
    if (!lock_) refuse("another broker is using it");
}

void StoreFile::check_header() const {
    // Only its owner may read the file, since it holds event keys and the secrets of sessions.
    const Descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    std::array<char, 100> header{};
    const ssize_t size = file ? ::read(file.number(), header.data(), header.size()) : -1;
    if (size < 0) refuse(std::generic_category().message(errno));
    if (size == 0) return;
    const auto number_at = [&](std::size_t offset) {
        std::uint32_t number = 0;
        for (std::size_t index = offset; index < offset + 4; ++index) {
            number = (number << 8U) | static_cast<std::uint8_t>(header.at(index));
        }
        return number;
    };
    if (!std::string_view(header.data(), header.size()).starts_with("SQLite format 3") ||
        number_at(68) != application_id) {
        refuse("it is not a Wipecast store; name another path, or if it is a damaged one, delete it to start afresh");
    }
    check_version(number_at(60));
}

void StoreFile::check_version(std::uint64_t version) const {
    if (version <= newest_format) return;
    refuse("it has format version " + std::to_string(version) + " and this broker reads up to version " +
               std::to_string(newest_format) + "; run the newer broker that wrote it",
           Code::unsupported);
}

std::uint64_t StoreFile::size_bytes() const {
    std::uint64_t total = 0;
    for (const char* suffix : {"", "-wal"}) {
        std::error_code error;
        const std::uintmax_t size = std::filesystem::file_size(path_ + suffix, error);
        if (!error) total += size;
    }
    return total;
}

void StoreFile::refuse(const std::string& why, Code code) const {
    throw Unavailable("cannot use the store " + name_ + ": " + why, code);
}

void StoreFile::refuse_as_corrupt(const std::string& why) const {
    refuse("it is corrupt (" + why +
           "); to start afresh, which resets every node, delete it and its -wal and -shm files");
}

}  // namespace wipecast::detail
