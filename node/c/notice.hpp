#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include <wipecast/wipecast.h>
#include <wipecast/receipt.hpp>

// The C records, with the memory that they point into.
namespace wipecast::detail {

class HostReceipt : public wipecast_receipt {
public:
    explicit HostReceipt(Receipt receipt);
    HostReceipt(const HostReceipt&) = delete;
    HostReceipt& operator=(const HostReceipt&) = delete;

private:
    Receipt receipt_;
    std::vector<wipecast_straggler> stragglers_;
    std::vector<const wipecast_straggler*> addresses_;
};

struct HostNotice : wipecast_notice {
    struct Texts {
        std::string entity{};
        std::string key{};
        std::string origin{};
        std::string message{};
    };

    HostNotice(const wipecast_notice& numbers, Texts its_texts);
    HostNotice(const HostNotice&) = delete;
    HostNotice& operator=(const HostNotice&) = delete;

    void set_receipt(Receipt given) {
        receipt = (kept_receipt = std::make_unique<HostReceipt>(std::move(given))).get();
    }
    void set_message(std::string given) noexcept;

    Texts texts;
    std::unique_ptr<HostReceipt> kept_receipt;
};

/// A list, so that a notice can be made when it is asked for, and later posted with no memory that could be lacking.
using Notices = std::list<std::unique_ptr<HostNotice>>;
[[nodiscard]] Notices make_notice(const wipecast_notice& numbers, HostNotice::Texts texts = {});

}  // namespace wipecast::detail
