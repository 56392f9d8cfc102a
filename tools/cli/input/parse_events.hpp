#pragma once

#include "tools/cli/input/byte_source.hpp"
#include "tools/cli/input/event_input.hpp"

namespace wipecast::cli {

/// Finds the encoding and the format from the content, and gives each event as soon as it is whole, in bounded memory.
/// Errors: InvalidInput, as `line N: cause`, after every event before the fault has been given.
void parse_events(ByteSource source, const InputSink& sink);

}  // namespace wipecast::cli
