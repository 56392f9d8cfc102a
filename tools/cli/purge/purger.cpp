#include "tools/cli/purge/purger.hpp"

#include <chrono>
#include <exception>
#include <optional>
#include <utility>

#include "node/api/node_access.hpp"
#include "node/runtime/node.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

constexpr std::size_t requests_in_flight = 8;
/// So that one slow request does not hold up the events that come after it.
constexpr std::chrono::milliseconds between_looks_ahead{20};

/// Empty for a success.
std::string failure_of_sending(HttpClient& client, const HttpRequest& request) {
    try {
        client.send(request);
        return {};
    } catch (const std::exception& error) {
        return error.what();
    }
}

}  // namespace

Purger::Purger(PurgeRoutes routes, const PurgeSchedule::Settings& settings, const HttpSettings& http)
    : routes_(std::move(routes)), schedule_(settings) {
    while (clients_.size() < requests_in_flight) clients_.push_back(std::make_unique<HttpClient>(http, stopped_));
    try {
        for (const auto& client : clients_) senders_.emplace_back([this, &client] { send_until_stopped(*client); });
    } catch (...) {
        stop();
        throw;
    }
}

Purger::~Purger() { stop(); }

void Purger::take(const Broadcaster& node, const Event& event) {
    if (is_built_in(event.entity)) {
        take(node, Reset{.entity = event.entity});
        return;
    }
    const Purge wanted = routes_.of(event);
    if (wanted.is_reset() && warned_entities_.insert(event.entity).second) {
        report_warning("the key " + quote(event.key) + " cannot be sent safely, so it resets " + quote(event.entity) +
                       ", as will others like it");
    }
    Lock lock = wait_for_room();
    schedule_.begin_event(event.entity, event.sequence, wanted);
    while (!is_over()) {
        look_ahead(node);
        wanted_.notify_all();
        answered_.wait_for(lock, between_looks_ahead, [&] { return is_over(); });
    }
    end(node, event.entity);
}

void Purger::take(const Broadcaster& node, const Reset& reset) {
    Lock lock = wait_for_room();
    schedule_.begin_reset(reset.entity, routes_.resets_of(reset.entity));
    wanted_.notify_all();
    answered_.wait(lock, [&] { return is_over(); });
    end(node, reset.entity);
}

Purger::Lock Purger::wait_for_room() {
    Lock lock(mutex_);
    answered_.wait(lock, [&] { return stopped_.raised() || schedule_.has_room(); });
    return lock;
}

void Purger::end(const Broadcaster& node, const std::string& entity) {
    const std::shared_ptr<detail::Node>& inner = NodeAccess::of(node);
    const auto due = schedule_.next_due();
    const std::string failure =
        schedule_.end([&] { return [inner, hold = inner->hold(entity)] { inner->release(hold); }; });
    if (!failure.empty()) throw Unavailable(failure);
    if (schedule_.next_due() != due) wanted_.notify_all();
}

void Purger::look_ahead(const Broadcaster& node) {
    std::size_t room = schedule_.room_ahead();
    for (const std::string& entity : routes_.entities()) {
        for (const Event& event : NodeAccess::of(node)->upcoming(entity, schedule_.foreseen_through(entity), room)) {
            schedule_.foresee(entity, event.sequence, routes_.of(event));
            --room;
        }
    }
}

std::string Purger::trouble() {
    const std::scoped_lock lock(mutex_);
    return schedule_.trouble().empty() ? "" : "a second purge has used up its attempts: " + schedule_.trouble();
}

void Purger::start_over() {
    const std::scoped_lock lock(mutex_);
    schedule_.start_over();
}

void Purger::stop() {
    const std::scoped_lock lock(mutex_);
    stopped_.raise();
    wanted_.notify_all();
    answered_.notify_all();
}

void Purger::send_until_stopped(HttpClient& client) {
    using Clock = std::chrono::steady_clock;
    std::unique_lock lock(mutex_);
    while (!stopped_.raised()) {
        if (const auto sending = schedule_.next(Clock::now())) {
            lock.unlock();
            const std::string failure = failure_of_sending(client, sending->request);
            lock.lock();
            const auto due = schedule_.next_due();
            schedule_.on_answer(sending->id, failure, Clock::now());
            answered_.notify_one();
            if (schedule_.next_due() != due) wanted_.notify_all();
        } else if (const auto due = schedule_.next_due()) {
            wanted_.wait_until(lock, *due);
        } else {
            wanted_.wait(lock);
        }
    }
}

}  // namespace wipecast::cli
