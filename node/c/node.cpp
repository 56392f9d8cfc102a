#include "node/c/boundary.hpp"
#include "node/c/handles.hpp"
#include "node/c/options.hpp"

using namespace wipecast::detail;

namespace {

Millis drain_timeout(const wipecast_node& node, std::int64_t timeout_ms) {
    return timeout_ms < 0 ? node.host->node()->drain_timeout() : Millis(timeout_ms);
}

}  // namespace

wipecast_code wipecast_node_new(const wipecast_options* options, wipecast_node** node) {
    return guarded([&] { *node = new wipecast_node{HostNode::make(node_options(options))}; });
}

void wipecast_node_free(wipecast_node* node) { delete node; }

wipecast_text wipecast_node_name(const wipecast_node* node) { return text_of(node->host->node()->name()); }

wipecast_code wipecast_node_close(wipecast_node* node, int64_t timeout_ms, uint64_t* unsent) {
    return guarded([&] {
        const std::size_t count = node->host->close(drain_timeout(*node, timeout_ms));
        if (unsent != nullptr) *unsent = count;
    });
}

wipecast_code wipecast_node_begin_close(wipecast_node* node, int64_t timeout_ms) {
    return guarded([&] { node->host->begin_close(drain_timeout(*node, timeout_ms)); });
}

int wipecast_node_fresh(const wipecast_node* node, wipecast_text entity) {
    return node->host->node()->fresh(view_of(entity)) ? 1 : 0;
}

wipecast_code wipecast_node_wait_fresh(wipecast_node* node, int64_t timeout_ms) {
    return guarded([&] { node->host->wait_fresh(timeout_of(timeout_ms)); });
}

wipecast_code wipecast_node_on_fresh(wipecast_node* node, int64_t timeout_ms, wipecast_tag tag) {
    return guarded([&] { node->host->on_fresh(timeout_of(timeout_ms), tag); });
}

int wipecast_node_descriptor(const wipecast_node* node) { return node->host->queue()->descriptor(); }

const wipecast_notice* wipecast_node_take_notice(wipecast_node* node, int64_t timeout_ms) {
    const wipecast_notice* notice = nullptr;
    guarded([&] { notice = node->host->queue()->take(timeout_of(timeout_ms)).release(); });
    return notice;
}

size_t wipecast_node_take_freed(wipecast_node* node, wipecast_value* values, size_t capacity) {
    return node->host->queue()->take_freed({values, capacity});
}
