#include <filesystem>

#include <doctest/doctest.h>

#include "broker/store/sqlite.hpp"
#include "tests/store/commits.hpp"
#include "tests/store/reader.hpp"
#include "tests/store/samples.hpp"
#include "tests/support/broker_process.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

/// A closed store of three events, whose run did not end.
struct WrittenFile {
    TempDirectory directory;
    std::string path = directory.file("log.db");

    explicit WrittenFile(Sync sync = Sync::always) {
        const auto store = detail::open_store({.store = path, .sync = sync});
        std::ignore = store->begin_run(run_number(1));
        store->commit(commit_of(1, 3));
    }
    void edit(const std::string& sql) const {
        detail::sqlite::Database database(path);
        database.allow_checkpoint_on_close();
        database.execute(sql);
    }
    void check_refused(const std::string& cause) const {
        const std::string before = directory.read("log.db");
        const Outcome outcome = run(broker_command({.store = path}));
        CHECK(outcome.exit_code == 1);
        CHECK(outcome.err.starts_with("wipecast-broker: cannot use the store " + path + ": "));
        CHECK_MESSAGE(outcome.err.find(cause) != std::string::npos, outcome.err);
        CHECK((directory.read("log.db") == before));
    }
};

}  // namespace

TEST_CASE_FIXTURE(WrittenFile, "a second broker is refused, by any name for the file, and the first goes on") {
    const BrokerProcess first({.store = path});
    check_refused("another broker is using it");
    std::filesystem::create_symlink(path, directory.file("link.db"));
    path = directory.file("link.db");
    check_refused("another broker is using it");
    Broadcaster writer({.broker = first.endpoint()});
    announce_accepted(writer, "sales");
}

TEST_CASE_FIXTURE(WrittenFile, "the code of a refusal tells a newer format from a store that cannot be used") {
    Code expected = Code::store_failed;
    SUBCASE("not ours") { edit("PRAGMA application_id=1"); }
    SUBCASE("newer") {
        edit("PRAGMA user_version=4");
        expected = Code::unsupported;
    }
    try {
        std::ignore = detail::open_store({.store = path});
        FAIL("it opened");
    } catch (const Unavailable& error) {
        CHECK(error.code() == expected);
    }
}

TEST_CASE_FIXTURE(WrittenFile, "a file that is newer or not ours is refused with the cause, and left as it is") {
    std::string cause = "it is not a Wipecast store";
    SUBCASE("a newer format") {
        edit("PRAGMA user_version=4");
        cause = "it has format version 4 and this broker reads up to version 3";
    }
    SUBCASE("a newer format, so far only in the write-ahead log") {
        detail::sqlite::Database(path).execute("PRAGMA user_version=4");
        cause = "it has format version 4";
    }
    SUBCASE("text") { directory.write("log.db", "entity,action,key\n"); }
    SUBCASE("another program's database") {
        directory.write("log.db", "");
        edit("CREATE TABLE orders(id)");
    }
    check_refused(cause);
}

TEST_CASE_FIXTURE(WrittenFile, "a corrupt file is refused, and the way to start afresh works") {
    std::string bytes = directory.read("log.db");
    SUBCASE("cut short") { directory.write("log.db", bytes.substr(0, bytes.size() / 2)); }
    SUBCASE("a page overwritten") { directory.write("log.db", bytes.replace(16384, 16384, 16384, 'x')); }
    SUBCASE("a changed byte in a key") {
        bytes.at(bytes.find("key-2")) = 'K';
        directory.write("log.db", bytes);
        check_refused("batch 2 fails its checksum");
    }
    SUBCASE("a batch missing") { edit("DELETE FROM batches WHERE position = 2"); }
    SUBCASE("a table missing") { edit("DROP TABLE heads"); }
    check_refused("to start afresh, which resets every node, delete it");

    std::filesystem::remove(path);
    CHECK(detail::open_store({.store = path})->begin_run(run_number(2)).history == 102);
}

TEST_CASE("an unsynced store begins a new history after the machine went down, unless its broker had stopped") {
    const WrittenFile file(Sync::os);
    const auto boot_again = [&] {
        file.edit("UPDATE state SET unsynced_in_boot='other' WHERE unsynced_in_boot != ''");
    };
    SUBCASE("it was running") {
        boot_again();
        BrokerProcess broker({.store = file.path});
        broker.process().wait_for_err("resets every node: the machine went down while the store was not synced");
        CHECK(Broadcaster({.broker = broker.endpoint()}).status().broker.history != 101);
    }
    SUBCASE("it had stopped") {
        BrokerProcess({.store = file.path, .flags = {"--sync", "os"}}).stop();
        boot_again();
        CHECK(detail::open_store({.store = file.path})->begin_run(run_number(2)).records.size() == 3);
    }
}

TEST_CASE("the file stays near --retain, and shrinks as soon as that is lowered") {
    constexpr std::uint64_t mebibyte = 1U << 20U;
    const TempDirectory directory;
    const std::string path = directory.file("log.db");
    {
        const BrokerProcess broker({.store = path, .flags = {"--retain", "8MiB", "--sync", "os"}});
        Broadcaster writer({.broker = broker.endpoint()});
        for (int number = 1; number <= 6000; ++number) {
            const Ticket ticket =
                writer.announce("cube", Action::update, std::to_string(number) + std::string(8000, 'k'));
            if (number % 100 == 0) REQUIRE(ticket.wait_accepted(patience).accepted());
        }
        CHECK(std::filesystem::file_size(path) > 7 * mebibyte);
        CHECK(std::filesystem::file_size(path) < 12 * mebibyte);
        CHECK(std::filesystem::file_size(path + "-wal") <= 16 * mebibyte);
    }
    const BrokerProcess broker({.store = path, .flags = {"--retain", "1MiB"}});
    const Broadcaster node({.broker = broker.endpoint()});
    CHECK(eventually([&] { return node.status().broker.store_bytes < 2 * mebibyte; }));
    CHECK(node.status().broker.log_bytes > mebibyte / 2);
}

TEST_CASE_FIXTURE(WrittenFile, "a file's format rises with its first durable node, and never falls") {
    std::uint64_t run = 1;
    const auto format_after = [&](const detail::Commit& commit) {
        {
            const auto store = detail::open_store({.store = path});
            std::ignore = store->begin_run(run_number(++run));
            store->commit(commit);
        }
        return detail::sqlite::Database(path).number("PRAGMA user_version");
    };
    CHECK(format_after(commit_of(4, 4)) == 1);
    SUBCASE("from 1") { CHECK(format_after(commit_of(5, 5)) == 1); }
    SUBCASE("from 2") { CHECK(format_after(forgetting_at(5)) == 2); }
    CHECK(format_after(commit_of({{"edge", durable_at(1)}})) == 3);
    CHECK(format_after(forgetting_at(6)) == 3);
    CHECK(format_after(commit_of({{"edge", std::nullopt}})) == 3);
}

TEST_CASE_FIXTURE(WrittenFile, "a file with a damaged durable node is refused, with the node's name") {
    {
        const auto store = detail::open_store({.store = path});
        std::ignore = store->begin_run(run_number(2));
        store->commit(commit_of({{"edge", durable_at(1)}}));
    }
    SUBCASE("an empty entity") { edit("UPDATE durables SET entities = char(10)"); }
    SUBCASE("a control character") { edit("UPDATE durables SET entities = char(27, 10)"); }
    check_refused("the record of the durable node \"edge\" is damaged");
}

TEST_CASE("a file of format version 3 opens with its durable nodes") {
    const TempDirectory directory;
    std::filesystem::copy_file(WIPECAST_STORE_SAMPLES "/version-3.db", directory.file("log.db"));
    check_sample_of_format_3(detail::open_store({.store = directory.file("log.db")})->begin_run(run_number(1)));
}

TEST_CASE("a file of format version 2 opens with its floor") {
    const TempDirectory directory;
    std::filesystem::copy_file(WIPECAST_STORE_SAMPLES "/version-2.db", directory.file("log.db"));
    const detail::RecoveredLog log = detail::open_store({.store = directory.file("log.db")})->begin_run(run_number(1));
    CHECK(keys_in(log.records) == "k k k k ");
    CHECK((log.floor == 3 && log.heads.size() == 5 && log.heads.at("product") == 7));
}

TEST_CASE("a file of format version 1 opens whole") {
    const TempDirectory directory;
    std::filesystem::copy_file(WIPECAST_STORE_SAMPLES "/version-1.db", directory.file("log.db"));
    const detail::RecoveredLog log = detail::open_store({.store = directory.file("log.db")})->begin_run(run_number(1));
    CHECK(log.history != 101);
    REQUIRE(keys_in(log.records) == "sales größe orders ");
    CHECK(log.records[0].batch.origin == "etl-1");
    CHECK(log.heads.at("cube") == 2);
    CHECK(log.heads.at("table") == 1);
    REQUIRE(log.runs.size() == 2);
    CHECK((log.runs[0].end == 2 && log.runs[1].end == 3));
    CHECK(log.earlier_lease.count() == 3000);
    REQUIRE(log.failures.size() == 1);
    CHECK(log.failures[0].node == "query-1");
    CHECK(log.failures[0].key == "orders");
}

}  // namespace wipecast::test
