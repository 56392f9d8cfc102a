#include "tools/cli/input/parse_events.hpp"

#include "tools/cli/input/json_events.hpp"
#include "tools/cli/input/table_events.hpp"
#include "tools/cli/input/text_reader.hpp"

#include <cctype>
#include <utility>

namespace wipecast::cli {
namespace {

bool begins_json(TextReader& text) {
    const std::size_t indent = text.skip_blank_lines();
    if (text.peek(indent) == '{') return true;
    // A title such as "[Draft] Monday" is no array of objects.
    return text.peek(indent) == '[' && std::isalnum(text.peek(indent + 1)) == 0;
}

}  // namespace

void parse_events(ByteSource source, const InputSink& sink) {
    TextReader text(std::move(source));
    if (begins_json(text)) {
        parse_json_events(text, sink);
    } else {
        parse_table_events(text, sink);
    }
}

}  // namespace wipecast::cli
