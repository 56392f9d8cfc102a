#include <new>

#include "node/c/boundary.hpp"
#include "node/c/handles.hpp"

using namespace wipecast::detail;

struct wipecast_ticket {  // NOLINT(readability-identifier-naming)
    std::shared_ptr<Queue> queue;
    wipecast::Ticket ticket{};
};

namespace {

/// The handle is made first, so that nothing has been announced if that fails.
template <typename Announce>
wipecast_code announce_with(const wipecast_node& node, wipecast_ticket** ticket, const Announce& announce) {
    return guarded([&] {
        if (ticket == nullptr) {
            announce(node.host->broadcaster());
            return;
        }
        auto made = std::make_unique<wipecast_ticket>(wipecast_ticket{node.host->queue()});
        made->ticket = announce(node.host->broadcaster());
        *ticket = made.release();
    });
}

}  // namespace

wipecast_code wipecast_node_announce(wipecast_node* node, wipecast_text entity, wipecast_action action,
                                     wipecast_text key, wipecast_ticket** ticket) {
    return announce_with(*node, ticket, [&](wipecast::Broadcaster& broadcaster) {
        return broadcaster.announce(view_of(entity), action_of(action), view_of(key));
    });
}

wipecast_code wipecast_node_announce_reset(wipecast_node* node, wipecast_text entity, wipecast_ticket** ticket) {
    return announce_with(
        *node, ticket, [&](wipecast::Broadcaster& broadcaster) { return broadcaster.announce_reset(view_of(entity)); });
}

wipecast_code wipecast_node_sync(wipecast_node* node, const wipecast_text* entities, size_t count,
                                 wipecast_ticket** ticket) {
    return announce_with(*node, ticket, [&](wipecast::Broadcaster& broadcaster) {
        return broadcaster.sync(strings_of(entities, count));
    });
}

wipecast_code wipecast_ticket_wait(const wipecast_ticket* ticket, int64_t timeout_ms,
                                   const wipecast_receipt** receipt) {
    return guarded([&] { *receipt = new HostReceipt(ticket->ticket.wait(timeout_of(timeout_ms))); });
}

wipecast_code wipecast_ticket_wait_accepted(const wipecast_ticket* ticket, int64_t timeout_ms,
                                            const wipecast_receipt** receipt) {
    return guarded([&] { *receipt = new HostReceipt(ticket->ticket.wait_accepted(timeout_of(timeout_ms))); });
}

wipecast_code wipecast_ticket_on_done(const wipecast_ticket* ticket, wipecast_tag tag) {
    return guarded([&] {
        auto notice = std::make_shared<Notices>(make_notice({.kind = WIPECAST_NOTICE_RECEIPT, .tag = tag}));
        notice->front()->set_receipt({});
        ticket->ticket.on_done([queue = ticket->queue, notice](const wipecast::Receipt& receipt) {
            HostNotice& done = *notice->front();
            try {
                done.set_receipt(receipt);
            } catch (const std::bad_alloc&) {
                done.kept_receipt->state = static_cast<std::int32_t>(receipt.state);
                done.kept_receipt->accepted = receipt.accepted() ? 1 : 0;
            }
            queue->post(*notice);
        });
    });
}

void wipecast_ticket_free(wipecast_ticket* ticket) { delete ticket; }
