#include "lib/wire/block.hpp"

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

namespace {

/// Visits each event for as long as the block is well formed, and says whether all of it was.
template <typename Visit>
bool walk_block(std::string_view block, std::uint64_t count, const Visit& visit) {
    const char* const end = block.data() + block.size();
    const auto left_at = [&](const char* place) { return static_cast<std::size_t>(end - place); };
    std::size_t first_key_size = 0;
    std::uint64_t found = 0;
    for (const char* next = block.data(); next != end; ++found) {
        if (left_at(next) < packed_header_bytes) return false;
        const StoredEvent event = StoredEvent::read(next);
        if (event.rest.size() > left_at(next + packed_header_bytes) || event.shared > first_key_size) return false;
        if (found == 0) first_key_size = event.rest.size();
        visit(event);
        next = event.end();
    }
    return found == count && count > 0;
}

}  // namespace

void BlockWriter::grow(std::size_t by) { bytes_.resize(std::max(size_ + by, std::min(2 * size_, max_block_bytes))); }

std::string BlockWriter::take() && {
    bytes_.resize(size_);
    if (bytes_.capacity() > 2 * size_ + 64) bytes_.shrink_to_fit();
    return std::move(bytes_);
}

bool is_well_formed(std::string_view block, std::uint64_t count) {
    return walk_block(block, count, [](const StoredEvent&) {});
}

void check_block(std::string_view block, std::uint64_t count) {
    if (block.size() > max_block_bytes) {
        throw InvalidInput("block is " + std::to_string(block.size()) + " bytes and the limit is " +
                           std::to_string(max_block_bytes));
    }
    bool plain = true;
    const auto note_if_plain = [&](const StoredEvent& event) {
        plain = plain && event.shared + event.rest.size() <= limits::max_key_bytes && is_plain_ascii(event.rest);
    };
    if (!walk_block(block, count, note_if_plain)) {
        throw InvalidInput("block is not " + std::to_string(count) + " whole events, or is empty");
    }
    // Only other text need be put together: a key may share half a character with the first.
    for (BlockReader reader(block); !plain && !reader.done();) check_key(reader.next().key);
}

}  // namespace wipecast::detail
