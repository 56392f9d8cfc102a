// Event files, in every format and encoding.

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include <wipecast/limits.hpp>

#include "tests/fuzz/fuzzer.hpp"
#include "tests/input/memory_source.hpp"

namespace wipecast::fuzz {
namespace {

struct Reading {
    std::vector<std::tuple<std::string, Action, std::string>> events;
    std::string refusal;
};

Reading read_all(const cli::ByteSource& source) {
    Reading reading;
    const cli::InputSink keep = [&](const cli::InputEvent& event) {
        require(refusal_of([&] { check_entity(event.entity); }).empty(), "an entity is within its limits");
        require(refusal_of([&] { check_key(event.key); }).empty(), "a key is within its limits");
        require(event.action <= Action::drop, "an action is one of the three");
        reading.events.emplace_back(event.entity, event.action, event.key);
    };
    reading.refusal = refusal_of([&] { cli::parse_events(source, keep); });
    require(reading.refusal.empty() || reading.refusal.starts_with("line "), "an error names its line");
    return reading;
}

void try_event_file(std::string_view bytes) {
    const Reading at_once = read_all(cli::memory_source(bytes));
    const cli::ByteSource source = cli::memory_source(bytes);
    const std::size_t piece = 1 + (bytes.size() % 7);
    const Reading in_pieces =
        read_all([&](std::span<char> into) { return source(into.first(std::min(piece, into.size()))); });
    require(in_pieces.events == at_once.events, "the events do not depend on how the bytes arrive");
    require(in_pieces.refusal == at_once.refusal, "the error does not depend on how the bytes arrive");
}

}  // namespace
}  // namespace wipecast::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    wipecast::fuzz::try_event_file(wipecast::fuzz::as_text(data, size));
    return 0;
}
