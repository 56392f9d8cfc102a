#include "node/c/notice.hpp"

#include <utility>

#include "node/c/boundary.hpp"

namespace wipecast::detail {

static_assert(WIPECAST_RECEIPT_CLOSED == static_cast<int>(Receipt::State::closed) &&
              WIPECAST_STRAGGLER_FENCED == static_cast<int>(Straggler::Outcome::fenced));

HostReceipt::HostReceipt(Receipt receipt) : wipecast_receipt{}, receipt_(std::move(receipt)) {
    for (const Straggler& straggler : receipt_.stragglers) {
        stragglers_.push_back({.node = text_of(straggler.node),
                               .node_id = straggler.node_id,
                               .outcome = static_cast<std::int32_t>(straggler.outcome),
                               .reason = text_of(straggler.reason),
                               .absent = straggler.absent ? 1 : 0});
    }
    for (const wipecast_straggler& straggler : stragglers_) addresses_.push_back(&straggler);
    state = static_cast<std::int32_t>(receipt_.state);
    accepted = receipt_.accepted() ? 1 : 0;
    detailed = receipt_.detailed ? 1 : 0;
    code = static_cast<wipecast_code>(receipt_.code);
    reason = text_of(receipt_.reason);
    applied = receipt_.applied;
    straggler_count = addresses_.size();
    stragglers = addresses_.data();
}

HostNotice::HostNotice(const wipecast_notice& numbers, Texts its_texts)
    : wipecast_notice(numbers), texts(std::move(its_texts)) {
    entity = text_of(texts.entity);
    key = text_of(texts.key);
    origin = text_of(texts.origin);
    message = text_of(texts.message);
}

void HostNotice::set_message(std::string given) noexcept {
    texts.message = std::move(given);
    message = text_of(texts.message);
}

Notices make_notice(const wipecast_notice& numbers, HostNotice::Texts texts) {
    Notices notices;
    notices.push_back(std::make_unique<HostNotice>(numbers, std::move(texts)));
    return notices;
}

}  // namespace wipecast::detail

void wipecast_receipt_free(const wipecast_receipt* receipt) {
    delete static_cast<const wipecast::detail::HostReceipt*>(receipt);
}

void wipecast_notice_free(const wipecast_notice* notice) {
    delete static_cast<const wipecast::detail::HostNotice*>(notice);
}
