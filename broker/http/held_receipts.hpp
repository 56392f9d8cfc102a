#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <wipecast/receipt.hpp>

namespace wipecast::http {

struct HeldReceipt {
    std::shared_ptr<const Receipt> receipt = std::make_shared<const Receipt>();
    std::size_t stragglers_omitted = 0;
};

/// Copies receipts for the requests that wait for them, within a budget. When many nodes die, every waiting request
/// gets a long list at once. One thread at a time; a copy may go to any.
class HeldReceipts {
public:
    /// Beyond `max_bytes` in the copies that still exist, a new one lists only its first stragglers.
    explicit HeldReceipts(std::size_t max_bytes) : max_bytes_(max_bytes) {}

    [[nodiscard]] HeldReceipt hold(const Receipt& receipt);

private:
    struct Copy {
        std::weak_ptr<const Receipt> receipt;
        std::size_t bytes = 0;
    };

    std::size_t max_bytes_;
    std::vector<Copy> long_ones_;
};

}  // namespace wipecast::http
