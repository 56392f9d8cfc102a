#pragma once

// A block packs events end to end: one byte of action, two of key length (low byte first), then the key.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <wipecast/event.hpp>

namespace wipecast::detail {

/// Small enough that a full ZeroMQ queue of them is affordable, large enough that the cost of a frame vanishes.
inline constexpr std::size_t max_block_bytes = std::size_t{64} << 10;
inline constexpr std::size_t packed_header_bytes = 3;
inline constexpr std::uint8_t reset_code = 3;

struct PackedEvent {
    std::uint8_t code = 0;  ///< An Action. Any other value is a reset, so a newer peer's action is never ignored.
    std::string_view key{};
    [[nodiscard]] bool is_reset() const { return code >= reset_code; }
    [[nodiscard]] Action action() const { return static_cast<Action>(code); }
};

inline void pack_event(std::string& block, PackedEvent event) {
    block.push_back(static_cast<char>(event.code));
    block.push_back(static_cast<char>(event.key.size() & 0xFFU));
    block.push_back(static_cast<char>(event.key.size() >> 8U));
    block.append(event.key);
}

/// Walks a block that `is_well_formed`.
class BlockReader {
public:
    explicit BlockReader(std::string_view block, std::uint64_t skip = 0) : rest_(block) {
        for (; skip > 0; --skip) next();
    }

    [[nodiscard]] bool done() const { return rest_.empty(); }

    /// Whether a whole event follows, for a block not yet known to be well formed.
    [[nodiscard]] bool has_next() const {
        return rest_.size() >= packed_header_bytes && rest_.size() - packed_header_bytes >= key_size();
    }

    PackedEvent next() {
        const PackedEvent event{byte(0), {rest_.data() + packed_header_bytes, key_size()}};
        rest_.remove_prefix(packed_header_bytes + event.key.size());
        return event;
    }

private:
    [[nodiscard]] std::uint8_t byte(std::size_t index) const { return static_cast<std::uint8_t>(rest_[index]); }
    [[nodiscard]] std::size_t key_size() const { return byte(1) | (std::size_t{byte(2)} << 8U); }

    std::string_view rest_;
};

/// The block holds exactly `count` events, and at least one.
[[nodiscard]] bool is_well_formed(std::string_view block, std::uint64_t count);

/// Throws InvalidInput unless the block is well formed and it and its keys are within the limits.
void check_block(std::string_view block, std::uint64_t count);

}  // namespace wipecast::detail
