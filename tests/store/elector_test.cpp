#include "broker/election/elector.hpp"

#include <atomic>

#include <doctest/doctest.h>

#include "tests/support/wait.hpp"

namespace wipecast::test {
namespace {

/// Grants whatever is asked.
class FreeLease : public detail::LeaseStore {
public:
    detail::LeaderLease look() override { return {.stamp = "1", .vacant = true}; }
    bool take(const std::string& /*stamp*/, std::uint64_t /*lease_id*/, const std::string& /*holder*/) override {
        ++takes;
        return true;
    }
    bool renew(std::uint64_t /*lease_id*/) override { return true; }
    void release(std::uint64_t /*lease_id*/) override {}

    std::atomic<int> takes = 0;
};

}  // namespace

TEST_CASE("a broker whose thread is stuck gives up the lease, and leads again under a new lease id once it is not") {
    const detail::Waker waker;
    auto owned = std::make_unique<FreeLease>();
    const FreeLease& lease = *owned;
    detail::Elector elector(std::move(owned), detail::Millis(200), "us", waker);
    const auto lease_id_when_fit = [&] {
        std::uint64_t lease_id = 0;
        REQUIRE(eventually([&] {
            elector.note_fit();
            lease_id = elector.lease_id(detail::BootClock::now());
            return lease_id != 0;
        }));
        return lease_id;
    };
    const auto reason = [&] { return elector.standing(detail::BootClock::now()).reason; };
    const std::uint64_t first = lease_id_when_fit();

    REQUIRE(eventually([&] { return reason().starts_with("it could not serve"); }));
    CHECK(elector.lease_id(detail::BootClock::now()) == 0);
    CHECK(lease_id_when_fit() != first);
    CHECK(lease.takes >= 2);

    elector.stop();
    CHECK(elector.lease_id(detail::BootClock::now()) == 0);
    CHECK(reason() == "it has stopped");
}

}  // namespace wipecast::test
