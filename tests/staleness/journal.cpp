#include "tests/staleness/journal.hpp"

#include <fcntl.h>

#include <array>

namespace wipecast::staleness {

static_assert(4096 % sizeof(Entry) == 0, "SIGKILL can tear a write only between two pages");

std::string describe(const Entry& read) {
    return "node-" + std::to_string(read.node) + " read version " + std::to_string(read.version) + " of key " +
           std::to_string(read.key) + " through " + way_names.at(static_cast<std::size_t>(read.way));
}

Journal::Journal(const std::string& directory)
    : file_(test::checked(::open((directory + "/journal").c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
                          "opening the journal")) {}

void Journal::append(const Entry& entry) const {
    test::checked(static_cast<int>(::write(file_.number(), &entry, sizeof entry)), "writing the journal");
}

void Journal::read_on(std::vector<Entry>& entries) const {
    std::array<Entry, 1024> block{};
    while (true) {
        const auto offset = static_cast<off_t>(entries.size() * sizeof(Entry));
        const int bytes = static_cast<int>(::pread(file_.number(), block.data(), sizeof block, offset));
        const std::size_t count = test::checked(bytes, "reading the journal") / sizeof(Entry);
        entries.insert(entries.end(), block.begin(), block.begin() + count);
        if (count < block.size()) return;
    }
}

}  // namespace wipecast::staleness
