#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace wipecast::sources {

/// Which transactions had ended, as other sessions see it, at one moment.
class Snapshot {
public:
    /// From the text of pg_current_snapshot(), such as "10:20:10,14". Errors: InvalidInput.
    explicit Snapshot(std::string_view text);

    /// `xid` is the lower 32 bits of a recent transaction's id, which is all that the log gives.
    [[nodiscard]] bool shows(std::uint32_t xid) const;
    /// Every transaction before this one has ended.
    [[nodiscard]] std::uint64_t xmin() const { return xmin_; }

private:
    std::uint64_t xmin_ = 0;
    std::uint64_t xmax_ = 0;
    std::vector<std::uint32_t> running_;  ///< Sorted.
};

}  // namespace wipecast::sources
