#include "tests/staleness/announcer.hpp"

#include <stdexcept>

#include "tests/staleness/workload.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::staleness {
namespace {

/// Long enough to fill the default log in a minute or two.
constexpr std::size_t numbered_key_bytes = 256;

}  // namespace

Announcer::Announcer(const std::string& brokers, const std::string& directory, unsigned events_per_second)
    : journal_(directory),
      node_({.broker = brokers, .name = "announcer", .when_full = WhenFull::wait, .full_timeout = test::patience}),
      thread_([this, events_per_second](const std::stop_token& stop) {
          try {
              keep_announcing(stop, Clock::duration(std::chrono::seconds(1)) / events_per_second);
          } catch (const std::exception& error) {
              error_ = error.what();
          }
      }) {}

Announcer::~Announcer() {
    thread_.request_stop();
    node_.close({});  // Ends a wait for room.
}

Version Announcer::finish() {
    thread_.request_stop();
    thread_.join();
    if (!error_.empty()) throw std::runtime_error("the announcer failed: " + error_);
    const Receipt receipt = last_.wait_accepted(test::patience);
    if (!receipt.accepted()) throw std::runtime_error("the last numbered event was not accepted: " + receipt.reason);
    return count_;
}

void Announcer::keep_announcing(const std::stop_token& stop, Clock::duration interval) {
    for (Clock::time_point due = Clock::now(); !stop.stop_requested(); due += interval) {
        std::this_thread::sleep_until(due);
        std::string key = std::to_string(count_);
        key.resize(numbered_key_bytes, '.');
        journal_.append({.at = Clock::now(), .version = count_++, .kind = Entry::Kind::announced});
        last_ = node_.announce(numbered_entity, Action::update, key);
    }
}

}  // namespace wipecast::staleness
