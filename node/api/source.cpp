#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <string>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/source.hpp>

#include "lib/os/descriptor.hpp"
#include "node/api/node_access.hpp"
#include "node/runtime/node.hpp"

namespace wipecast {

struct Source::State {
    std::shared_ptr<detail::Node> node;
    std::string name;
    detail::Descriptor has_mark{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

Source::Source(Broadcaster& node, std::string_view name)
    : state_(std::make_unique<State>(State{NodeAccess::of(node), std::string(name)})) {
    if (!state_->has_mark) throw Unavailable("a source needs a file descriptor, and the process has none left");
    state_->node->with_sources(
        [&](detail::Sources& sources) { sources.open(name, [number = descriptor()] { eventfd_write(number, 1); }); });
}

Source::~Source() {
    state_->node->with_sources([&](detail::Sources& sources) { sources.close(state_->name); });
}

void Source::cover(std::string_view entity) {
    state_->node->with_sources([&](detail::Sources& sources) { sources.set_coverage(state_->name, entity, {}); });
}

void Source::suspend(std::string_view entity, std::string_view reason) {
    std::string trouble(reason.empty() ? "it is suspended" : reason);
    state_->node->with_sources(
        [&](detail::Sources& sources) { sources.set_coverage(state_->name, entity, std::move(trouble)); });
}

std::optional<Mark> Source::take_mark(std::chrono::milliseconds timeout) {
    using detail::BootClock;
    const detail::Instant deadline = BootClock::now() + detail::bounded(timeout);
    while (true) {
        std::optional<Mark> mark;
        state_->node->with_sources([&](detail::Sources& sources) {
            eventfd_t count = 0;
            eventfd_read(descriptor(), &count);
            mark = sources.take_mark(state_->name);
        });
        const auto left = std::chrono::ceil<detail::Millis>(deadline - BootClock::now());
        if (mark || left <= detail::Millis::zero()) return mark;
        // In a forked child the descriptor shows the parent's marks.
        pollfd waiting{.fd = state_->node->inherited() ? -1 : descriptor(), .events = POLLIN, .revents = 0};
        poll(&waiting, 1, static_cast<int>(std::min<detail::Millis>(left, std::chrono::hours(1)).count()));
    }
}

int Source::descriptor() const { return state_->has_mark.number(); }

void Source::vouch(Mark mark) {
    state_->node->with_sources([&](detail::Sources& sources) { sources.vouch(state_->name, mark); });
}

void Source::set_backlog(std::uint64_t count) {
    state_->node->with_sources([&](detail::Sources& sources) { sources.set_backlog(state_->name, count); });
}

}  // namespace wipecast
