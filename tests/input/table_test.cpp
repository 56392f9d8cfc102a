#include "tests/input/reading.hpp"

#include <array>
#include <random>
#include <string>

namespace wipecast::cli::test {

TEST_CASE("a table gives the same events however it was saved") {
    for (const std::string text : {
             "cube,update,sales\nuser,drop,007\n",
             "cube,update,sales\nuser,drop,007",
             "entity,action,key\r\ncube,update,sales\r\nuser,drop,007\r\n",
             "entity,action,key\rcube,update,sales\ruser,drop,007\r",
             "entity,action,key\r\ncube,update,sales\nuser,drop,007\r\r\n",
             "cube\tupdate\tsales\nuser\tdrop\t007\n",
             "cube;update;sales\nuser;drop;007\n",
             "cube|update|sales\nuser|drop|007\n",
             "sep=;\r\nentity;action;key\r\ncube;update;sales\r\nuser;drop;007\r\n",
             "\"SEP=^\"\ncube^update^sales\nuser^drop^007\n",
             "sep=\t\ncube\tupdate\tsales\nuser\tdrop\t007\n",
             "KEY ,Action , Entity\nsales,UPDATE,cube\n007,Drop,user\n",
             "id,entity,note,action,key,owner\n1,cube,\"a, b\",update,sales,ann\n2,user,,drop,007\n",
             "\tentity\taction\tkey\n0\tcube\tupdate\tsales\n1\tuser\tdrop\t007\n",
             "entity,action,key,\"two\nlines\"\ncube,update,sales,\"x\ny\"\nuser,drop,007,\n",
             "entity,action,key,\ncube,update,sales,\nuser,drop,007,a note\n",
             "cube,update,sales,,\nuser,drop,007,\n",
             "\"entity\",\"action\",\"key\"\n\"cube\",\"update\",\"sales\"\n\"user\",\"drop\",\"007\"\n",
             "cube, update, \"sales\"\n user , drop , 007 \n",
             "\n  \n,,\ncube,update,sales\n\n \t \n,,\n\"\",\"\",\"\"\nuser,drop,007\n,,\n\n",
             "Cache update list\n\nentity,action,key\ncube,update,sales\nuser,drop,007\n",
             "Events, March 3, 2024;;\n;;\nentity;action;key\ncube;update;sales\nuser;drop;007\n",
             "[Draft] \"Monday\nExported by,ann\nRows,2\nentity,action,key\ncube,update,sales\nuser,drop,007\n",
             "note,entity,action,key\n\"two\nlines\",cube,update,sales\n,user,drop,007\n",
             "```csv\r\ncube,update,sales\r\nuser,drop,007\r\n```",
             "What,,Which\nentity,action,key\ncube,update,sales\nuser,drop,007\n",
             "entity,action,key\ncube,update,sales\n\xEF\xBB\xBFkey,entity,action\n007,user,drop\n",
         }) {
        CAPTURE(text);
        CHECK(parsed(text) == "<cube/update/sales><user/drop/007>");
    }
}

TEST_CASE("a key in a table keeps its exact text") {
    CHECK(parsed("a,drop,1e5\na,drop,1.50\na,drop,NULL\n") == "<a/drop/1e5><a/drop/1.50><a/drop/NULL>");
    CHECK(parsed("all,update,\nall,update,\"\"") == "<all/update/><all/update/>");
    CHECK(parsed("a,drop,\" x,\"\"y\"\" \"\n") == "<a/drop/ x,\"y\" >");
    CHECK(parsed("a,drop,\"x\r\n\ny\"\n") == "<a/drop/x\r\n\ny>");
    CHECK(parsed("a\tdrop\t{\"id\":7,\"n\":\"x\"}\na\tdrop\t5\" disk\n") ==
          "<a/drop/{\"id\":7,\"n\":\"x\"}><a/drop/5\" disk>");
    CHECK(parsed("a;drop;1,5,x|y\n") == "<a/drop/1,5,x|y>");
    CHECK(parsed("```a,drop,\"\n```\n\"\n") == "<```a/drop/\n```\n>");
    CHECK(parsed("entity,update,key\n") == "<entity/update/key>");
    CHECK(parsed("a,drop," + std::string(8192, 'k')) == "<a/drop/" + std::string(8192, 'k') + ">");
}

TEST_CASE("an input with no rows has no events, and is not an error") {
    for (const char* text : {"", "\n \r\n ", "\xEF\xBB\xBF", "entity,action,key\n", "Title\nkey;entity;action\n;;\n"}) {
        CHECK(parsed(text) == std::string());
    }
}

TEST_CASE("a bad first row is never taken for a title") {
    check_rejected("cube,upsert,a\ncube,update,b\n", "line 1: unknown action \"upsert\"");
    check_rejected("cube;upsert;a\nentity;action;key\ncube;update;b\n", "line 1: unknown action \"upsert\"");
    check_rejected("update,cube,a\nentity,action,key\n", "line 1: unknown action \"cube\"");
    check_rejected("cube,update\ncube,update,b\n", "line 1: the row ends after \"update\", with no key");
    check_rejected(",update,a\ncube,update,b\n", "line 1: entity is empty");
    check_rejected("\ncube update a\ncube,update,b\n", "line 2: \"cube update a\" is neither an event");
    check_rejected("cube,,a\ncube,update,b\n", "line 1: \"cube,,a\" is neither an event");
    check_rejected("cube\n", "line 1: \"cube\" is neither an event");
    check_rejected("\"cube,update,a\n", "line 1: \"");
}

TEST_CASE("an ambiguous table is refused with the way to mend it") {
    CHECK(parsed("Monday\ncube,update,a\n") ==
          "line 1: \"Monday\" is neither an event, such as cube,update,sales, nor a header; correct or remove it or, "
          "if it is a title, put the header entity,action,key below it");
    CHECK(parsed("a,update,b;drop;c\n") ==
          "line 1: \"a,update,b;drop;c\" can be split at \",\" or at \";\"; say which with a first line such as "
          "\"sep=,\"");
    CHECK(parsed("sep=;\na,update,b;drop;c\n") == "<a,update,b/drop/c>");
    check_rejected("entity,op,key\ncube,update,a\n", "line 1: the header has no column named \"action\"");
    check_rejected("entity,action,key,Key\n", "line 1: the header has two columns named \"key\"");
    check_rejected("table,op,id\ncube,update,a\n", "line 1: unknown action \"op\" in \"table,op,id\"");
}

TEST_CASE("a key that holds the separator is never cut short") {
    check_rejected("cube,update,a,b\n", "line 1: \"b\" is in column 4 of a table with 3; put quotes around");
    check_rejected("entity,action,key\ncube,update,a,,b\n", "line 2: \"b\" is in column 5 of a table with 3");
    check_rejected("entity,action,key,\ncube,update,a,b,\n", "line 2: \"b\" is in column 4 of a table with 3");
}

TEST_CASE("a stray quote never swallows rows") {
    check_rejected("a,drop,\"x\n", "line 1: the quoted value in column 3 is never closed");
    check_rejected("a,drop,\"x\"y\n", "line 1: the quoted value in column 3 has text after its closing quote");
    check_rejected("a\tdrop\t\"x\nb\tdrop\t5\"\n", "line 1: the quoted value in column 3 is still open on line 2");
}

TEST_CASE("a bad row is reported with its line and cause, after the rows before it") {
    for (const std::string end : {"\n", "\r\n", "\r"}) {
        std::string text;
        for (const char* line : {"entity,action,key", "", "a,drop,\"x", "\"", "b,upsert,y", "c,drop,z"}) {
            text.append(line).append(end);
        }
        CHECK(parsed(text) == "<a/drop/x" + end + ">line 5: unknown action \"upsert\"; use create, update or drop");
    }
    check_rejected("a,drop,x\nb;drop;y\n", "<a/drop/x>line 2: the row ends after \"b;drop;y\", with no action");
    check_rejected("a,drop," + std::string(8193, 'k'), "line 1: key is 8193 bytes");
    check_rejected(std::string(256, 'e') + ",drop,k", "line 1: entity is 256 bytes");
    check_rejected(std::string("a,drop,x") + '\0', R"(line 1: key "x\x00" has a NUL byte)");
}

TEST_CASE("an error repeats little of the input, and nothing that a terminal would obey") {
    const std::string junk = "\x1b[2J" + std::string(5000, 'x');
    for (const std::string& text :
         {junk, "a,drop,x\na," + junk + ",y", "a,drop,x," + junk, "{\"" + junk, "[ " + junk}) {
        const std::string result = parsed(text);
        CHECK(result.find("line ") != std::string::npos);
        CHECK(result.find('\x1b') == std::string::npos);
        CHECK(result.size() < 300);
    }
}

TEST_CASE("any quoted keys come back as they were written") {
    constexpr std::array pieces{"a", "0", " ", "\t", ",", ";", "|", "\"", "\n", "\r", "é", "{"};
    std::seed_seq seed{2};
    std::mt19937 random(seed);
    for (int trial = 0; trial < 400; ++trial) {
        const char separator = std::string_view(",\t;|")[random() % 4];
        std::string text;
        std::string expected;
        for (int row = 0; row < 3; ++row) {
            text += std::string{'a', separator} + "drop" + separator + '"';
            expected += "<a/drop/";
            for (auto length = random() % 8; length > 0; --length) {
                const std::string piece = pieces.at(random() % pieces.size());
                text += piece == "\"" ? "\"\"" : piece;
                expected += piece;
            }
            text += "\"\r\n";
            expected += ">";
        }
        CHECK(parsed(text) == expected);
    }
}

}  // namespace wipecast::cli::test
