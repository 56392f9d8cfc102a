#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include <doctest/doctest.h>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "tools/sources/follow/pgoutput.hpp"
#include "tools/sources/follow/settings.hpp"
#include "tools/sources/follow/snapshot.hpp"
#include "tools/sources/follow/transactions.hpp"

namespace wipecast::sources {
namespace {

std::string big_endian(std::uint64_t number, int bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
    return text;
}

/// "NULL" and "TOAST" stand for the two kinds of cell that have no text.
std::string row_of(char part, std::initializer_list<std::string> cells) {
    std::string row = part + big_endian(cells.size(), 2);
    for (const std::string& cell : cells) {
        row += cell == "NULL" ? "n" : cell == "TOAST" ? "u" : 't' + big_endian(cell.size(), 4) + cell;
    }
    return row;
}

std::string frame_of(const std::string& message) { return 'w' + std::string(24, '\0') + message; }

/// Table 1 has the columns "note" and "id", and feeds entity 0 by the second.
struct FollowedLog {
    explicit FollowedLog(std::uint64_t reset_above = 100'000, KeyType type = KeyType::other)
        : transactions(reset_above) {
        transactions.set_routes({{1, {{.entity = 0, .column = "id", .type = type}}}});
        describe(1, "id", true);
    }

    void take(const std::string& message) { transactions.take(pgoutput::decode(frame_of(message)).message); }
    void describe(pgoutput::Oid table, const std::string& key, bool is_identity) {
        const std::string end_of_column(9, '\0');
        take('R' + big_endian(table, 4) + std::string("s\0t\0d\0\2\0note", 12) + end_of_column +
             big_endian(is_identity ? 1 : 0, 1) + key + end_of_column);
    }
    void begin(std::uint32_t xid = 10) { take('B' + std::string(16, '\0') + big_endian(xid, 4)); }
    void change(char kind, const std::string& rows, pgoutput::Oid table = 1) {
        take(kind + big_endian(table, 4) + rows);
    }
    void insert(const std::string& key, pgoutput::Oid table = 1) { change('I', row_of('N', {"", key}), table); }
    void commit() { take('C' + std::string(25, '\0')); }

    std::string released(std::string_view snapshot = "99:99:") {
        std::string text;
        for (const Transaction& transaction : transactions.release(Snapshot(snapshot))) {
            for (const EntityIndex entity : transaction.resets) text += "reset " + std::to_string(entity) + ';';
            for (const KeyChange& each : transaction.changes) {
                text += std::string(to_string(each.action)) + ' ' + each.key + ';';
            }
        }
        return text;
    }
    std::string events_of(char kind, const std::string& rows) {
        begin();
        change(kind, rows);
        commit();
        return released();
    }

    Transactions transactions;
};

TEST_CASE("a snapshot shows a transaction that is before xmax and not running, also across a wrap of the ids") {
    const Snapshot plain("10:20:10,14");
    CHECK(plain.xmin() == 10);
    for (const std::uint32_t xid : {9U, 11U, 19U}) CHECK(plain.shows(xid));
    for (const std::uint32_t xid : {10U, 14U, 20U, 21U}) CHECK_FALSE(plain.shows(xid));

    const Snapshot wrapped("4294967290:4294967306:4294967290,4294967300");
    for (const std::uint32_t xid : {4294967289U, 4294967295U, 3U, 9U}) CHECK(wrapped.shows(xid));
    for (const std::uint32_t xid : {4294967290U, 4U, 10U}) CHECK_FALSE(wrapped.shows(xid));
    CHECK_FALSE(Snapshot("4294967290:4294967290:").shows(3));

    for (const char* bad : {"", "10:20", "10:x:", "10:20:,"}) CHECK_THROWS_AS(Snapshot{bad}, InvalidInput);
}

TEST_CASE("a followed row gives its old and new keys, and a reset where they are in doubt") {
    FollowedLog log;
    CHECK(log.events_of('U', row_of('N', {"TOAST", "1"})) == "update 1;");
    CHECK(log.events_of('U', row_of('K', {"NULL", "1"}) + row_of('N', {"", "2"})) == "drop 1;create 2;");
    CHECK(log.events_of('U', row_of('O', {"", "NULL"}) + row_of('N', {"", ""})) == "create ;");
    CHECK(log.events_of('U', row_of('K', {"NULL", "1"}) + row_of('N', {"", "TOAST"})) == "update 1;");
    CHECK(log.events_of('D', row_of('O', {"", "NULL"})).empty());

    CHECK(log.events_of('U', row_of('N', {"", "TOAST"})) == "reset 0;");
    CHECK(log.events_of('I', row_of('N', {"", "\xff"})) == "reset 0;");
    CHECK(log.events_of('I', row_of('N', {""})) == "reset 0;");
    log.describe(1, "id", false);
    CHECK(log.events_of('I', row_of('N', {"", "1"})) == "create 1;");
    CHECK(log.events_of('U', row_of('N', {"", "1"})) == "reset 0;");
    log.describe(1, "renamed", true);
    CHECK(log.events_of('I', row_of('N', {"", "1"})) == "reset 0;");

    CHECK(FollowedLog(9, KeyType::inet).events_of('I', row_of('N', {"", "::1"})) == "create ::1;create ::1/128;");
}

TEST_CASE("a streamed commit waits for a snapshot that shows it, and later ones pass it") {
    FollowedLog log;
    for (const std::uint32_t xid : {10U, 11U, 12U}) {
        log.begin(xid);
        log.insert(std::to_string(xid));
        log.commit();
    }
    CHECK(log.released("10:12:10") == "create 11;");
    CHECK(log.transactions.backlog() == 2);
    CHECK(log.released("13:13:") == "create 10;create 12;");
    CHECK(log.transactions.held_bytes() == 0);
}

TEST_CASE("a hidden commit to a table that turns out to be followed resets the entity once it is visible") {
    FollowedLog log;
    log.describe(2, "id", true);
    log.begin(10);
    log.insert("unrouted", 2);
    log.commit();
    log.begin(11);
    log.insert("unrouted", 2);
    log.transactions.distrust(0);
    log.commit();
    CHECK(log.released("10:10:").empty());
    CHECK(log.released() == "reset 0;reset 0;");
}

TEST_CASE("hidden commits together keep no more than the limit of bytes") {
    FollowedLog log;
    for (std::uint32_t xid = 10; xid < 15; ++xid) {
        log.begin(xid);
        for (int row = 0; row < 700; ++row) log.insert(std::string(8000, 'k'));
        log.commit();
        CHECK(log.transactions.held_bytes() < Transactions::max_bytes + 10'000);
    }
    CHECK(log.released("10:15:10,11") == "reset 0;reset 0;reset 0;");
}

TEST_CASE("a replication message that is cut, extended, unknown or out of place is refused") {
    const std::string whole = frame_of('U' + big_endian(1, 4) + row_of('K', {"a"}) + row_of('N', {"b", "NULL"}));
    for (std::size_t size = 0; size < whole.size(); ++size) {
        CHECK_THROWS_AS((void)pgoutput::decode(whole.substr(0, size)), InvalidInput);
    }
    CHECK_THROWS_AS((void)pgoutput::decode(whole + 'x'), InvalidInput);
    FollowedLog log;
    CHECK_THROWS_WITH_AS(log.take("S"), "a replication message has the unknown type \"S\"", InvalidInput);
    CHECK_THROWS_AS(log.insert("1"), InvalidInput);
    log.begin();
    CHECK_THROWS_AS(log.begin(), InvalidInput);
    CHECK_THROWS_AS(log.insert("1", 7), InvalidInput);
}

TEST_CASE("a publication's name is plain, fits, and differs where the sources do") {
    CHECK(publication_name("shop_2") == "wipecast_shop_2");
    CHECK(publication_name("Shop'") != publication_name("shop'"));
    CHECK(publication_name("a'; b").starts_with("wipecast_a___b_"));
    CHECK(publication_name(std::string(255, 'a')).size() <= 63);
    CHECK(publication_name(std::string(255, 'a')) != publication_name(std::string(254, 'a')));
}

TEST_CASE("synchronous_standby_names matches the follower by a star or by its name, in any of its forms") {
    for (const char* names : {"*", "\"*\"", "ANY 1 (a,*)", "a, \"Wipecast Follow\"", "2(\"wipecast follow\")"}) {
        CHECK(names_standby(names, "wipecast follow"));
    }
    for (const char* names : {"", "a, b", "FIRST 1 (wipecast, follow)", "\"a,*\"", "\"(\", a"}) {
        CHECK_FALSE(names_standby(names, "wipecast follow"));
    }
}

}  // namespace
}  // namespace wipecast::sources
