#pragma once

#include "tools/cli/input/event_input.hpp"
#include "tools/cli/input/text_reader.hpp"

namespace wipecast::cli {

/// Reads the rest of `text` as a series of JSON objects, or of arrays of them, laid out in any way.
/// Throws InvalidInput at the first that is malformed or is no event.
void parse_json_events(TextReader& text, const InputSink& sink);

/// Reads the rest of `text` as CSV or one of its kin. Throws InvalidInput at the first bad row.
void parse_table_events(TextReader& text, const InputSink& sink);

}  // namespace wipecast::cli
