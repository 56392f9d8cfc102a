#include "tests/input/reading.hpp"

#include <string>

namespace wipecast::cli::test {

TEST_CASE("JSON gives the same events however it was laid out") {
    const std::string cube = R"({"entity":"cube","action":"update","key":"sales"})";
    const std::string user = R"({"entity":"user","action":"drop","key":"007"})";
    for (const std::string& text : {
             cube + "\n" + user + "\n",
             cube + "\r" + user,
             "\r\n  " + cube + "\r\n \r\n" + user + "\r\n\r\n",
             "\xEF\xBB\xBF" + cube + "\n\xEF\xBB\xBF" + user,
             "[" + cube + "," + user + "]",
             "```json\n[" + cube + "," + user + "]\n```\n",
             "[\n  " + cube + ",\n  " + user + "\n]\n",
             "[" + cube + "]\n[]\n[" + user + "]",
             "{\n  \"entity\" : \"cube\",\n  \"action\" : \"update\",\n  \"key\" : \"sales\"\n}\n" + user,
             R"({"KEY":"s\u0061les","Action":" UPDATE","entity ":"cube"})" + user,
             R"({"old":{"key":1,"x":[{"entity":null}]},"type":"reset","n":null,)" + cube.substr(1) + user,
         }) {
        CAPTURE(text);
        CHECK(parsed(text) == "<cube/update/sales><user/drop/007>");
    }
    CHECK(parsed("[ ]\n") == std::string());
}

TEST_CASE("a JSON number keeps its exact text") {
    for (const std::string key : {"7", "007", "1e5", "1E+5", "1.50", "-0", "1e999", "123456789012345678901234567890"}) {
        CHECK(parsed(R"({"entity":"a","action":"drop","key":)" + key + "}") == "<a/drop/" + key + ">");
        CHECK(parsed("[{\"key\" :\n " + key + R"( ,"n":1,"entity":42,"action":"drop"}])") == "<42/drop/" + key + ">");
    }
    CHECK(parsed(R"({"entity":"a:1","action":"drop","key":" 1\n"})") == "<a:1/drop/ 1\n>");
    check_rejected(R"({"entity":"a","action":"drop","key":12ab})", "line 1: not valid JSON");
}

TEST_CASE("the output of listen --json can be announced again, but its resets are not lost in silence") {
    CHECK(parsed(R"({"type":"ready"}
{"type":"event","entity":"cube","action":"update","key":"sales","sequence":7,"origin":"etl-1"}
{"type":"fresh","fresh":false}
{"type":"reset","entity":"cube","reason":"the broker restarted"})") ==
          "<cube/update/sales>line 4: a reset of \"cube\" is not an event; remove it, and announce it with wipecast "
          "reset");
}

TEST_CASE("JSON that is no event is reported with its line and cause") {
    const std::string good = "{\"entity\":\"a\",\"action\":\"drop\",\"key\":\"x\"}\n";
    const auto check_second_line = [&good](const std::string& line, const std::string& cause) {
        check_rejected(good + line + "\n" + good, "<a/drop/x>line 2: " + cause);
    };
    check_second_line(R"({"entity":"a","action":"drop"})", "the object has no \"key\"");
    check_second_line(R"({"type":"event"})", "the object has no \"entity\"");
    check_second_line(R"({"events":[{"entity":"a","action":"drop","key":"x"}]})", "the object has no \"entity\"");
    check_second_line(R"({"entity":"a","action":"upsert","key":"x"})", "unknown action \"upsert\"");
    check_second_line(R"({"entity":"a","action":"drop","key":null})", "\"key\" is null");
    check_second_line(R"({"entity":"a","action":"drop","key":[1]})", "\"key\" is an array");
    check_second_line(R"({"entity":{},"action":"drop","key":"x"})", "\"entity\" is an object");
    check_second_line(R"({"entity":"a","action":"drop","key":"x","Key":"y"})", "the object has \"key\" twice");
    check_second_line(R"({"entity":"a","action":"drop","key":"\u0000"})", R"(key "\x00" has a NUL byte)");
    check_second_line(R"(["a","drop","x"])", "found the string \"a\" in place of an event");
    check_second_line("[[]]", "found an array in place of an event");
    check_second_line("7", "found a number in place of an event");
    check_second_line(R"({"entity":"a","action":"drop","key":"x)", "not valid JSON");
    check_second_line(R"({"entity":"a","action":"drop","key":"\ud800"})", "not valid JSON");
    check_second_line("{'entity':'a'}", "not valid JSON");
    check_second_line(R"({"key":1, })", "not valid JSON: a comma before the closing bracket");
    check_second_line("a,drop,x", "not valid JSON");
    check_second_line(std::string(1, '\0'), "not valid JSON: a NUL byte");
    check_rejected("Monday\n" + good, "line 1: \"Monday\" stands above the JSON on line 2");
}

TEST_CASE("JSON that was cut short is an error") {
    const std::string text = "[{\"entity\":\"a\",\"action\":\"drop\",\"key\":12}\n]";
    for (std::size_t size = 1; size < text.size(); ++size) {
        CHECK(parsed(text.substr(0, size)).find("line 1: not valid JSON") != std::string::npos);
    }
    CHECK(parsed("{\"entity\":\"a\"\n{\"entity\":\"b\"}\n") ==
          "line 2: not valid JSON: unexpected '{'; expected '}' (in the object that begins on line 1)");
}

}  // namespace wipecast::cli::test
