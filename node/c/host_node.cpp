#include "node/c/host_node.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/os/thread.hpp"
#include "node/api/node_access.hpp"
#include "node/c/boundary.hpp"

namespace wipecast::detail {
namespace {

/// How long one wait for freshness may keep another from seeing its own deadline.
constexpr Millis turn_of_a_wait{20};

Options reporting_to(const std::shared_ptr<Queue>& queue, Options options) {
    options.on_diagnostic = [queue](const Diagnostic& diagnostic) {
        queue->report(make_notice({.kind = WIPECAST_NOTICE_DIAGNOSTIC,
                                   .code = static_cast<wipecast_code>(diagnostic.code),
                                   .level = static_cast<std::int32_t>(diagnostic.level)},
                                  {.message = diagnostic.message}));
    };
    options.on_freshness = [queue](const Freshness& freshness) {
        queue->report(make_notice({.kind = WIPECAST_NOTICE_FRESHNESS, .number = freshness.fresh ? 1U : 0U},
                                  {.message = freshness.reason}));
    };
    options.on_failure = [queue](const Failure& failure) {
        queue->report(make_notice({.kind = WIPECAST_NOTICE_FAILURE, .number = failure.attempts},
                                  {failure.entity, failure.key, failure.node, failure.reason}));
    };
    return options;
}

[[noreturn]] void throw_not_fresh(Node& node) {
    if (node.closing()) throw Unavailable("the node is closed", Code::closed);
    throw Unavailable("the node did not become fresh in the time given", Code::timed_out);
}

/// Ends a request with a notice that is made beforehand, so that the end cannot be lost.
class Request {
public:
    Request(std::shared_ptr<Queue> queue, wipecast_tag tag)
        : queue_(std::move(queue)),
          done_(std::make_shared<Notices>(make_notice({.kind = WIPECAST_NOTICE_DONE, .tag = tag}))) {}

    template <typename Work>
    void end_with(const Work& work) const {
        HostNotice& notice = *done_->front();
        notice.code = guarded(work);
        if (notice.code != WIPECAST_OK) guarded([&] { notice.set_message(wipecast_last_error().data); });
        queue_->post(*done_);
    }

private:
    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Notices> done_;
};

}  // namespace

std::shared_ptr<HostNode> HostNode::make(Options options) {
    return {new HostNode(std::move(options)), [](const HostNode* host) {
                if (!host->node_->inherited()) delete host;
            }};
}

HostNode::HostNode(Options options)
    : broadcaster_(reporting_to(queue_, std::move(options))), node_(NodeAccess::of(broadcaster_)) {
    NodeAccess::close_at_exit(broadcaster_);
}

HostNode::~HostNode() { end_delivery(node_->drain_timeout()); }

void HostNode::end_delivery(Millis timeout) {
    // In this order, or the call that fails would be tried again.
    node_->begin_closing(timeout);
    calls_->close();
}

std::size_t HostNode::Closing::finish(Node& node, Queue& queue, Millis timeout) {
    const std::size_t unsent = node.close(timeout);
    if (!told.exchange(true)) {
        notice.front()->number = unsent;
        queue.post(notice);
    }
    return unsent;
}

std::size_t HostNode::close(Millis timeout) {
    if (node_->inherited()) return 0;
    end_delivery(timeout);
    return closing_->finish(*node_, *queue_, timeout);
}

void HostNode::begin_close(Millis timeout) {
    if (node_->inherited()) return;
    end_delivery(timeout);
    start_thread("wipecast-close", [closing = closing_, node = node_, queue = queue_, timeout] {
        guarded([&] { closing->finish(*node, *queue, timeout); });
    }).detach();
}

void HostNode::wait_fresh(Millis timeout) {
    if (!node_->wait_fresh(timeout)) throw_not_fresh(*node_);
}

void HostNode::on_fresh(Millis timeout, wipecast_tag tag) {
    if (node_->inherited()) throw_not_fresh(*node_);
    const Instant deadline = BootClock::now() + bounded(timeout);
    for_freshness_->add([node = node_, request = Request(queue_, tag), deadline](bool is_first) {
        const Millis left = std::chrono::ceil<Millis>(deadline - BootClock::now());
        const bool fresh = node->wait_fresh(is_first ? std::min(left, turn_of_a_wait) : Millis::zero());
        if (!fresh && left > Millis::zero() && !node->closing()) return false;
        request.end_with([&] {
            if (!fresh) throw_not_fresh(*node);
        });
        return true;
    });
}

void HostNode::notify(Event event, bool with_static, std::uint64_t inside, wipecast_tag tag) {
    check_entity(event.entity);
    check_key(event.key);
    if (node_->inherited()) throw Unavailable("this node belongs to the parent process", Code::closed);
    const auto deliver = [node = node_, request = Request(queue_, tag), event = std::move(event), with_static] {
        request.end_with([&] { node->notify(event.entity, event.action, event.key, with_static); });
    };
    if (calls_->run_inside(inside, deliver)) return;
    for_listeners_->add([deliver](bool /*is_first*/) {
        deliver();
        return true;
    });
}

}  // namespace wipecast::detail
