#include "broker/election/elector.hpp"

#include <atomic>

#include <doctest/doctest.h>

#include "tests/support/wait.hpp"

namespace wipecast::test {
namespace {

/// Grants whatever is asked.
class FreeSeat : public detail::SeatStore {
public:
    detail::Seat look() override { return {.stamp = "1", .vacant = true}; }
    bool take(const std::string& /*stamp*/, std::uint64_t /*token*/, const std::string& /*holder*/) override {
        ++takes;
        return true;
    }
    bool renew(std::uint64_t /*token*/) override { return true; }
    void release(std::uint64_t /*token*/) override {}

    std::atomic<int> takes = 0;
};

}  // namespace

TEST_CASE("a broker whose thread is stuck gives up the seat, and leads again under a new token once it is not") {
    const detail::Waker waker;
    auto owned = std::make_unique<FreeSeat>();
    const FreeSeat& seat = *owned;
    detail::Elector elector(std::move(owned), detail::Millis(200), "us", waker);
    const auto token_when_fit = [&] {
        std::uint64_t token = 0;
        REQUIRE(eventually([&] {
            elector.note_fit();
            token = elector.token(detail::BootClock::now());
            return token != 0;
        }));
        return token;
    };
    const auto reason = [&] { return elector.standing(detail::BootClock::now()).reason; };
    const std::uint64_t first = token_when_fit();

    REQUIRE(eventually([&] { return reason().starts_with("it could not serve"); }));
    CHECK(elector.token(detail::BootClock::now()) == 0);
    CHECK(token_when_fit() != first);
    CHECK(seat.takes >= 2);

    elector.stop();
    CHECK(elector.token(detail::BootClock::now()) == 0);
    CHECK(reason() == "it has stopped");
}

}  // namespace wipecast::test
