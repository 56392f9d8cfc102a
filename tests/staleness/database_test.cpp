#include "tests/staleness/database.hpp"

#include <sqlite3.h>

#include <future>

#include <doctest/doctest.h>

#include "tests/support/temp_directory.hpp"

namespace wipecast::staleness {
namespace {

TEST_CASE(
    "while a writer is stuck with the write lock, nodes start and read, and their writes follow once it is gone") {
    const test::TempDirectory directory;
    Database first(directory.path());
    REQUIRE(first.write(7) == 1);
    sqlite3* stuck = nullptr;
    REQUIRE(sqlite3_open(directory.file("data.db").c_str(), &stuck) == SQLITE_OK);
    REQUIRE(sqlite3_exec(stuck, "BEGIN; UPDATE item SET version = 50", nullptr, nullptr, nullptr) == SQLITE_OK);

    Database second(directory.path());
    std::future<Version> written = std::async(std::launch::async, [&] { return second.write(7); });
    CHECK(written.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
    CHECK(second.read(7) == 1);

    sqlite3_close(stuck);
    CHECK(written.get() == 2);
}

}  // namespace
}  // namespace wipecast::staleness
