#pragma once

#include <cstdint>
#include <string>

#include <wipecast/code.hpp>

#include "lib/os/descriptor.hpp"

namespace wipecast::detail {

/// A path that this broker alone may use as its SQLite store. It holds a store of ours, or an empty file.
class StoreFile {
public:
    static constexpr std::uint32_t application_id = 0x57697065;  // "Wipe"

    /// Throws Unavailable. It reads the header itself, because SQLite may write to a file that it only opens.
    explicit StoreFile(const std::string& name);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// The size of the file and its write-ahead log.
    [[nodiscard]] std::uint64_t size_bytes() const;

    /// Throws Unavailable for a version that we cannot read.
    void check_version(std::uint64_t version) const;
    [[noreturn]] void refuse(const std::string& why, Code code = Code::store_failed) const;
    [[noreturn]] void refuse_as_corrupt(const std::string& why) const;

private:
    void lock();
    void check_header() const;

    std::string name_;
    std::string path_;
    Descriptor lock_;
};

}  // namespace wipecast::detail
