#include "tests/input/pipe.hpp"
#include "tests/input/reading.hpp"
#include "tools/cli/input/record.hpp"

#include <fcntl.h>

#include <future>
#include <string>
#include <vector>

namespace wipecast::cli::test {
namespace {

/// The events that `chunks` give, with a `|` each time that the reader asks for more.
std::string events_between_reads(const std::vector<std::string>& chunks) {
    std::string transcript;
    auto next = chunks.begin();
    const auto source = [&](std::span<char> into) {
        transcript += '|';
        return next == chunks.end() ? 0 : (next++)->copy(into.data(), into.size());
    };
    parse_events(source, append_to(transcript));
    return transcript;
}

/// The error for `start` followed by `filler` for ever. Fails if much more than one record is read first.
std::string error_of_endless(std::string_view start, char filler) {
    const ByteSource beginning = memory_source(start);
    std::size_t given = 0;
    return transcript_of([&](std::span<char> into) {
        if (const std::size_t count = beginning(into); count > 0) return count;
        REQUIRE(given < 2 * max_record_bytes);
        given += into.size();
        return std::string(into.size(), filler).copy(into.data(), into.size());
    });
}

}  // namespace

TEST_CASE("a stream gives each event before it waits for the next line") {
    const std::string object = R"({"entity":"a","action":"drop","key":1})";
    const std::string expected = "|<a/drop/1>|<a/drop/1>|";
    CHECK(events_between_reads({"a,drop,1\n", "a,drop,1\n"}) == expected);
    CHECK(events_between_reads({"entity;action;key\ra;drop;1\r", "\na;drop;\"1\"\r"}) == expected);
    CHECK(events_between_reads({object + "\n", object + "\n"}) == expected);
    CHECK(events_between_reads({"[" + object, "," + object + "]"}) == expected);
    CHECK(events_between_reads({"a,drop,1", "2\n"}) == "||<a/drop/12>|");
}

TEST_CASE("a stream stops at the bad line, while its writer is still there") {
    Pipe pipe;
    pipe.write("a,drop,1\nb,upsert,2\nc,drop,3\n");
    std::string transcript;
    CHECK_THROWS_WITH_AS(read_event_stream(pipe.reading_end(), append_to(transcript)),
                         "line 2: unknown action \"upsert\"; use create, update or drop", InvalidInput);
    CHECK(transcript == "<a/drop/1>");
}

TEST_CASE("a non-blocking stream is waited for") {
    Pipe pipe;
    REQUIRE(::fcntl(pipe.reading_end(), F_SETFL, O_NONBLOCK) == 0);
    constexpr int exchanges = 200;
    Pipe heard;
    auto writer = std::async(std::launch::async, [&] {
        const ByteSource answers = descriptor_source(heard.reading_end());
        std::string answer(1, ' ');
        for (int exchange = 0; exchange < exchanges; ++exchange) {
            pipe.write("a,drop,1\n");
            if (answers(answer) == 0) break;
        }
        pipe.finish();
    });
    int count = 0;
    CHECK_NOTHROW(read_event_stream(pipe.reading_end(), [&](const InputEvent&) {
        ++count;
        heard.write("!");
    }));
    heard.finish();
    writer.get();
    CHECK(count == exchanges);
}

TEST_CASE("what the sink throws reaches the caller unchanged") {
    const InputSink refuse = [](const InputEvent&) { throw InvalidInput("refused"); };
    CHECK_THROWS_WITH(parse_events(memory_source("a,drop,1\n"), refuse), "refused");
    CHECK_THROWS_WITH(parse_events(memory_source(R"([{"entity":"a","action":"drop","key":1}])"), refuse), "refused");
}

TEST_CASE("an endless line, quote or value is refused before it fills the memory") {
    CHECK(error_of_endless("", 'x').starts_with("line 1: the line is longer than 1MiB"));
    CHECK(error_of_endless("", ' ').starts_with("line 1: the line is longer than 1MiB"));
    CHECK(error_of_endless("a,drop,1\n", ',').starts_with("<a/drop/1>line 2: the line is longer than 1MiB"));
    CHECK(error_of_endless("a,drop,\"", '\n').starts_with("line 1: the quoted value in column 3 is not closed"));
    CHECK(error_of_endless("\n{\"key\":\"", 'x').starts_with("line 2: no event ends within 1MiB"));
    CHECK(error_of_endless("{\"note\":", '[').starts_with("line 1: no event ends within 1MiB"));
    CHECK(error_of_endless("[", '\n').starts_with("line 1: no event ends within 1MiB"));
}

TEST_CASE("a JSON array on one line may be far longer than one record") {
    const std::string object = R"({"entity":"a","action":"drop","key":")" + std::string(4000, 'k') + "\"}";
    std::string text = "[" + object;
    for (int index = 1; index < 300; ++index) text.append(",").append(object);
    text += "]";
    REQUIRE(text.size() > max_record_bytes);
    int count = 0;
    parse_events(memory_source(text), [&count](const InputEvent&) { ++count; });
    CHECK(count == 300);
}

}  // namespace wipecast::cli::test
