#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <wipecast/event.hpp>

// A block packs events end to end. Each is one byte of action; one byte that says how much of the block's first key its
// own key begins with; two bytes, low first, of the length of the rest of its key; and that rest.
namespace wipecast::detail {

/// Small enough that a full ZeroMQ queue of them is affordable, large enough that the cost of a frame vanishes.
inline constexpr std::size_t max_block_bytes = std::size_t{64} << 10;
inline constexpr std::size_t packed_header_bytes = 4;
inline constexpr std::uint8_t reset_code = 3;

struct PackedEvent {
    std::uint8_t code = 0;  ///< An Action. Any other value is a reset, so a newer peer's action is never ignored.
    std::string_view key{};

    [[nodiscard]] bool is_reset() const { return code >= reset_code; }
    [[nodiscard]] Action action() const { return static_cast<Action>(code); }
};

/// For most keys the call to memcpy would cost more than the copy.
inline void copy_key_bytes(char* to, const char* from, std::size_t size) {
    const auto copy_ends = [&](std::size_t width) {
        std::memcpy(to, from, width);
        std::memcpy(to + size - width, from + size - width, width);
    };
    if (size > 32) {
        std::memcpy(to, from, size);
    } else if (size >= 16) {
        copy_ends(16);
    } else if (size >= 8) {
        copy_ends(8);
    } else if (size >= 4) {
        copy_ends(4);
    } else if (size > 0) {
        to[size / 2] = from[size / 2];
        copy_ends(1);
    }
}

class BlockWriter {
public:
    /// Returns how many bytes the block grew by. The key is within its limit.
    std::size_t add(std::uint8_t code, std::string_view key) {
        if (size_ + packed_header_bytes + key.size() > bytes_.size()) grow(packed_header_bytes + key.size());
        const std::size_t shared = shared_with_first(key);
        const std::size_t rest = key.size() - shared;
        if (size_ == 0) sharable_ = std::min<std::size_t>(rest, UINT8_MAX);
        char* const out = bytes_.data() + size_;
        size_ += packed_header_bytes + rest;
        out[0] = static_cast<char>(code);
        out[1] = static_cast<char>(shared);
        out[2] = static_cast<char>(rest & 0xFFU);
        out[3] = static_cast<char>(rest >> 8U);
        copy_key_bytes(out + packed_header_bytes, key.data() + shared, rest);
        return packed_header_bytes + rest;
    }

    [[nodiscard]] bool has_room_for(std::string_view key) const {
        return size_ + packed_header_bytes + key.size() <= max_block_bytes;
    }
    /// For a block that is likely to be filled.
    void reserve_all() { bytes_.resize(max_block_bytes); }
    [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }
    [[nodiscard]] std::string take() &&;

private:
    void grow(std::size_t by);

    [[nodiscard]] std::size_t shared_with_first(std::string_view key) const {
        const char* const first = bytes_.data() + packed_header_bytes;
        const std::size_t most = std::min(sharable_, key.size());
        std::size_t shared = 0;
        for (; std::endian::native == std::endian::little && shared + 8 <= most; shared += 8) {
            std::uint64_t ours = 0;
            std::uint64_t theirs = 0;
            std::memcpy(&ours, key.data() + shared, 8);
            std::memcpy(&theirs, first + shared, 8);
            if (ours != theirs) return shared + (std::countr_zero(ours ^ theirs) / 8);
        }
        while (shared < most && key[shared] == first[shared]) ++shared;
        return shared;
    }

    std::string bytes_;  ///< The block, then room for more.
    std::size_t size_ = 0;
    std::size_t sharable_ = 0;
};

/// One event as it lies in a block.
struct StoredEvent {
    std::uint8_t code = 0;
    std::size_t shared = 0;
    std::string_view rest{};

    /// `at` has a whole header.
    static StoredEvent read(const char* at) {
        const auto byte = [&](std::size_t index) { return static_cast<std::uint8_t>(at[index]); };
        return {byte(0), byte(1), {at + packed_header_bytes, byte(2) | (std::size_t{byte(3)} << 8U)}};
    }
    [[nodiscard]] const char* end() const { return rest.data() + rest.size(); }
};

/// Walks a block that `is_well_formed`.
class BlockReader {
public:
    explicit BlockReader(std::string_view block, std::uint64_t skip = 0)
        : first_key_(block.data() + packed_header_bytes), next_(block.data()), end_(block.data() + block.size()) {
        for (; skip > 0; --skip) next_ = StoredEvent::read(next_).end();
    }

    /// Goes on with another block.
    void restart(std::string_view block) {
        first_key_ = block.data() + packed_header_bytes;
        next_ = block.data();
        end_ = block.data() + block.size();
    }

    [[nodiscard]] bool done() const { return next_ == end_; }

    /// Puts the next event's key in `key`, and returns its code.
    std::uint8_t next(std::string& key) {
        const StoredEvent event = StoredEvent::read(next_);
        next_ = event.end();
        if (key.size() != event.shared + event.rest.size()) key.resize(event.shared + event.rest.size());
        char* const out = key.data();
        copy_key_bytes(out, first_key_, event.shared);
        copy_key_bytes(out + event.shared, event.rest.data(), event.rest.size());
        return event.code;
    }

    /// Its key lasts until the next call, and no longer than the reader.
    PackedEvent next() {
        const std::uint8_t code = next(key_);
        return {code, key_};
    }

private:
    const char* first_key_;
    const char* next_;
    const char* end_;
    std::string key_;
};

/// The block holds exactly `count` events, and at least one.
[[nodiscard]] bool is_well_formed(std::string_view block, std::uint64_t count);

/// Throws InvalidInput unless the block is well formed and it and its keys are within the limits.
void check_block(std::string_view block, std::uint64_t count);

}  // namespace wipecast::detail
